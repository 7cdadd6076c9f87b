// An MPI job. Each rank prints the sum of the ranks; then the last one does what the argument says.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int recurse(int depth) {
  volatile char local[512];
  local[0] = depth;
  return depth < 0 ? 0 : recurse(depth + 1) + local[0];
}

int main(int count, char** words) {
  int rank, size, sum;
  const char* end = count > 1 ? words[1] : "";
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("sum %d\n", sum);
  fflush(stdout);
  if (!strcmp(end, "no-finalize")) return 0;
  if (rank == size - 1 && *end) {
    usleep(200000);
    if (!strcmp(end, "fault")) MPI_Scan(&rank, (void*)4096, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    if (!strcmp(end, "overflow")) recurse(0);
    if (!strcmp(end, "abort")) MPI_Abort(MPI_COMM_WORLD, 3);
    if (!strcmp(end, "hang")) pause();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
