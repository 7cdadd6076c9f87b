// Stands behind the profiler. Its MPI_Iprobe finds nothing in as many nanoseconds as the tag says, and the time that
// all of them really took is printed at the end.
#include <mpi.h>
#include <stdio.h>

#include "busy.h"

static long inside_ns;

int MPI_Iprobe(int source, int tag, MPI_Comm communicator, int* flag, MPI_Status* status) {
  inside_ns += keep_busy(tag);
  *flag = 0;
  return MPI_SUCCESS;
}

__attribute__((destructor)) static void report(void) { printf("%ld\n", inside_ns); }
