// Launches as many tiny kernels as its argument says, and prints its peak resident memory in MB.
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>

__global__ void Nothing() {}

int main(int, char** arguments) {
  for (long left = std::atol(arguments[1]); left > 0; left--) Nothing<<<1, 1>>>();
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%.1f\n", usage.ru_maxrss / 1024.0);
}
