// pair CASE CALLS: two ranks that do nothing but communicate, until they have made CALLS calls between them.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, out = 1, in;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int other = 1 - rank;
  for (long left = atol(argv[2]) / 2; left > 0;) {
    if (strcmp(argv[1], "allreduce") == 0) {
      MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
      left -= 1;
    } else {
      MPI_Request request;
      MPI_Irecv(&in, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &request);
      MPI_Send(&out, 1, MPI_INT, other, 0, MPI_COMM_WORLD);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      left -= 3;
    }
  }
  return MPI_Finalize();
}
