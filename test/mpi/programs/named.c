// Communicators that the app names, on two ranks.
#include <mpi.h>

int main(int count, char** arguments) {
  int rank;
  MPI_Comm renamed, by_one, copy;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &renamed);
  MPI_Comm_set_name(renamed, "first");
  MPI_Barrier(renamed);
  MPI_Comm_set_name(renamed, "halo \"x\"");
  MPI_Barrier(renamed);
  MPI_Comm_dup(MPI_COMM_WORLD, &by_one);
  if (rank == 1) MPI_Comm_set_name(by_one, "solver");
  MPI_Barrier(by_one);
  MPI_Comm_dup(renamed, &copy);
  MPI_Barrier(copy);
  return MPI_Finalize();
}
