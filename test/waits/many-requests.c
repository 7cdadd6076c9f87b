// Rank 0 has more sends open than the merge follows, and rank 1 as many receives.
#include <mpi.h>

enum { kMessages = 300000 };

static MPI_Request requests[kMessages];
static MPI_Status statuses[kMessages];
static char bytes[kMessages];

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int at = 0; rank == 1 && at < kMessages; at++) {
    MPI_Irecv(&bytes[at], 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &requests[at]);
  }
  for (int at = 0; at < kMessages; at++) {
    // MPI is slow with a long queue of sends that have not left.
    if (at % 500 == 0) MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) MPI_Isend(&bytes[at], 1, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &requests[at]);
  }
  MPI_Waitall(kMessages, requests, statuses);
  return MPI_Finalize();
}
