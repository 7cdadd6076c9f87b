// call_cost CASE CALLS THREADS CORES: makes MPI calls that do next to no work, and prints as JSON what one took.
// With CORES `spare`, the calling thread keeps to one core and leaves the others to a tool's threads.
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "cores.h"

static const char* which;
static long calls;
static _Atomic long callers_ns;

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static inline void read_counter(void) {
#ifdef __x86_64__
  __asm__ volatile("rdtsc" ::: "rax", "rdx");
#else
  __asm__ volatile("mrs x9, cntvct_el0" ::: "x9");
#endif
}

#define REPEAT(name, calls_each, ...) \
  for (long made = strcmp(which, name) ? calls : 0; made < calls; made += calls_each) __VA_ARGS__

__attribute__((noinline)) static void reduce_under(int frames, MPI_Comm own) {
  int out = 1, in;
  if (frames > 1) reduce_under(frames - 1, own);
  for (long made = 0; frames == 1 && made < calls; made++) MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, own);
  __asm__ volatile("");
}

static void* make_calls(void* communicator) {
  const MPI_Comm own = *(MPI_Comm*)communicator;
  int out = 1, in, flag;
  MPI_Request requests[2];
  const double cpu = seconds(CLOCK_THREAD_CPUTIME_ID);
  REPEAT("clocks", 1, read_counter(), read_counter());
  REPEAT("barrier", 1, MPI_Barrier(own));
  REPEAT("allreduce", 1, MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, own));
  REPEAT("deep-allreduce", calls, reduce_under(16, own));
  REPEAT("send", 1, MPI_Send(&out, 1, MPI_INT, MPI_PROC_NULL, 0, own));
  REPEAT("iprobe", 1, MPI_Iprobe(0, 0, own, &flag, MPI_STATUS_IGNORE));
  REPEAT("exchange", 3, {
    MPI_Irecv(&in, 1, MPI_INT, 0, 0, own, &requests[0]);
    MPI_Send(&out, 1, MPI_INT, 0, 0, own);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  });
  callers_ns += (long)(1e9 * (seconds(CLOCK_THREAD_CPUTIME_ID) - cpu));
  return NULL;
}

int main(int argc, char** argv) {
  enum { kMostThreads = 16 };
  const int threads = argc == 5 ? atoi(argv[3]) : 0;
  if (threads < 1 || threads > kMostThreads) return fputs("usage: call_cost CASE CALLS THREADS CORES\n", stderr), 2;
  which = argv[1];
  calls = atol(argv[2]) / threads;
  int provided;
  MPI_Init_thread(&argc, &argv, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  const double started = seconds(CLOCK_MONOTONIC);
  if (strcmp(argv[4], "spare") == 0) leave_other_cores_to_tool();
  MPI_Comm communicators[kMostThreads];
  pthread_t others[kMostThreads];
  for (int i = 0; i < threads; i++) MPI_Comm_dup(MPI_COMM_SELF, &communicators[i]);

  const double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
  for (int i = 1; i < threads; i++) pthread_create(&others[i], NULL, make_calls, &communicators[i]);
  make_calls(&communicators[0]);
  for (int i = 1; i < threads; i++) pthread_join(others[i], NULL);
  const double ended = seconds(CLOCK_MONOTONIC), scale = 1e9 / (calls * threads);

  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("{\"wallNs\":%f,\"cpuNs\":%f,\"callerNs\":%f,\"peakBytes\":%ld,\"started\":%f,\"ended\":%f}\n",
         (ended - wall) * scale, (seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) * scale, callers_ns * scale / 1e9,
         usage.ru_maxrss * 1024, started, ended);
  return MPI_Finalize();
}
