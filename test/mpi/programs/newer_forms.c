// What MPI 4 added, on two ranks.
#include "tally.h"
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#define IGNORE MPI_STATUS_IGNORE

static MPI_Request requests[2];

// The ranks start them in opposite orders.
static void persistent_collectives(void) {
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
  MPIX_Allreduce_init(out, in, 3, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[0]);
  tally("MPIX_Allreduce_init", 0);
  MPIX_Bcast_init(in + 10, 5, MPI_INT, 1, WORLD, MPI_INFO_NULL, &requests[1]);
  tally("MPIX_Bcast_init", 0);
#else
  CALL(0, Allreduce_init, out, in, 3, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[0]);
  CALL(0, Bcast_init, in + 10, 5, MPI_INT, 1, WORLD, MPI_INFO_NULL, &requests[1]);
#endif
  for (int round = 0; round < 2; round++) {
    CALL(rank ? 20 : 12, Start, &requests[rank]);
    CALL(rank ? 12 : 20, Start, &requests[1 - rank]);
    CALL(0, Waitall, 2, requests, MPI_STATUSES_IGNORE);
  }
  CALL(0, Request_free, &requests[0]);
  CALL(0, Request_free, &requests[1]);
}

#if !defined(OPEN_MPI) || OMPI_MAJOR_VERSION >= 5
static void partitioned(void) {
  int arrived;
  if (rank == 0) CALL(0, Psend_init, out, 4, 3, MPI_INT, 1, 1, WORLD, MPI_INFO_NULL, &requests[0]);
  if (rank == 1) CALL(0, Precv_init, in, 4, 3, MPI_INT, 0, 1, WORLD, MPI_INFO_NULL, &requests[0]);
  for (int round = 0; round < 2; round++) {
    CALL(rank == 0 ? 48 : 0, Start, &requests[0]);
    if (rank == 0) {
      CALL(0, Pready, 0, requests[0]);
      CALL(0, Pready_range, 1, 3, requests[0]);
    } else {
      CALL(0, Parrived, requests[0], 0, &arrived);
    }
    CALL(rank == 1 ? 48 : 0, Wait, &requests[0], IGNORE);
  }
  CALL(0, Request_free, &requests[0]);
}

static void exchanges(void) {
  MPI_Comm copy;
  CALL(0, Comm_idup_with_info, WORLD, MPI_INFO_NULL, &copy, &requests[0]);
  CALL(0, Wait, &requests[0], IGNORE);
  // Leaves a status behind in the request that MPICH uses next.
  CALL(0, Irecv, in, 9, MPI_INT, 1 - rank, 0, copy, &requests[0]);
  CALL(36, Send, out, 9, MPI_INT, 1 - rank, 0, copy);
  CALL(36, Wait, &requests[0], IGNORE);
  CALL(8, Isendrecv, out, 2, MPI_INT, 1 - rank, 0, in, 2, MPI_INT, 1 - rank, 0, copy, &requests[0]);
  CALL(8, Wait, &requests[0], IGNORE);
  CALL(12, Isendrecv_replace, in, 3, MPI_INT, 1 - rank, 2, 1 - rank, 2, copy, &requests[0]);
  CALL(12, Wait, &requests[0], IGNORE);
}
#endif

#ifndef OPEN_MPI
static void large_counts(void) {
  const MPI_Count counts[] = {2, 5}, many = (1LL << 32) + 1;
  const MPI_Aint offsets[] = {0, 16};
  if (rank == 0) CALL(24, Send_c, out, 6, MPI_INT, 1, 3, WORLD);
  if (rank == 1) CALL(24, Recv_c, in, many, MPI_INT, 0, 3, WORLD, IGNORE);
  CALL(28, Allgatherv_c, out, counts[rank], MPI_INT, in, counts, offsets, MPI_INT, WORLD);
  CALL(16, Iallreduce_c, out, in, 4, MPI_INT, MPI_SUM, WORLD, &requests[0]);
  CALL(0, Wait, &requests[0], IGNORE);
  CALL(0, Send_init_c, out, many, MPI_INT, 1 - rank, 4, WORLD, &requests[0]);
  CALL(0, Request_free, &requests[0]);
}
#endif

int main(void) {
  start();
  persistent_collectives();
#if !defined(OPEN_MPI) || OMPI_MAJOR_VERSION >= 5
  partitioned();
  exchanges();
#endif
#ifndef OPEN_MPI
  large_counts();
#endif
  return finish();
}
