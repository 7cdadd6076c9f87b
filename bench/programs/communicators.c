// Makes so many copies of the world, reduces over each and frees it.
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int left = atoi(argv[1]); left > 0; left--) {
    MPI_Comm copy;
    int sum = 1;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, copy);
    MPI_Comm_free(&copy);
  }
  MPI_Finalize();
}
