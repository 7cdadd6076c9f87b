// gaps SECONDS: reads the clock in a loop, and prints the percentage of the time that interruptions took from it.
// A tool's threads get another core, and a gap that is long enough to be another process's turn is left out.
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <time.h>

#include "cores.h"

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  leave_other_cores_to_tool();
  long ran = 0, lost = 0;
  for (long last = now(), wanted = atol(argv[1]) * 1000000000; ran < wanted;) {
    const long gap = now() - last;
    last += gap;
    if (gap < 1000) ran += gap;
    if (gap >= 1000 && gap < 200000) lost += gap;
  }
  printf("%f\n", 100.0 * lost / ran);
  return MPI_Finalize();
}
