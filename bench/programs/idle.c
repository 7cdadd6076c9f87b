// idle SECONDS PERIOD: rank 0 sleeps that long, and every PERIOD seconds joins the barrier in which the others wait.
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char** words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int left = atoi(words[1]), period = atoi(words[2]); left > 0; left -= period) {
    if (rank == 0) sleep(period);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
