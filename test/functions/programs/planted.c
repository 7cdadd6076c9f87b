// With -fopenmp the slow functions are parallel regions. Their time is then the sum over its threads.
#include "planted.h"

#include <mpi.h>
#include <unistd.h>

static volatile int steps_done;
static double running_seconds, blocked_seconds;

__attribute__((noinline)) void slow_running(void) {
#pragma omp parallel num_threads(2) reduction(+ : running_seconds)
  {
    const double start = Now();
    SPIN(kRunningSeconds);
    running_seconds += Now() - start;
  }
}

__attribute__((noinline)) void slow_blocked(double seconds) {
#pragma omp parallel num_threads(2) reduction(+ : blocked_seconds)
  {
    const double start = Now();
    usleep(1e6 * seconds);
    blocked_seconds += Now() - start;
  }
}

__attribute__((noinline)) void step(int is_slow) {
  const double start = Now();
  if (is_slow) slow_running(), slow_blocked(kBlockedShare * (Now() - start));
  MPI_Barrier(MPI_COMM_WORLD);
  steps_done++;
}

int main(int argc, char** argv) {
  int rank, provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int index = 0; index < kSteps; index++) step(rank == kSlowRank);
  if (rank == kSlowRank) printf("%f %f\n", running_seconds, blocked_seconds);
  return MPI_Finalize();
}
