// For loader.c. With -DSECOND its functions have other names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#ifdef SECOND
#define PREFIX(name) b_##name
#else
#define PREFIX(name) name
#endif

__attribute__((constructor)) static void meet_if_started(void) {
  int started;
  MPI_Initialized(&started);
  if (started) MPI_Barrier(MPI_COMM_WORLD);
}

void PREFIX(start)(void) { MPI_Init(NULL, NULL); }

static void sum_with(__typeof__(MPI_Allreduce)* reduce) {
  int one = 1, sum = 0;
  reduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  dprintf(1, "sum %d\n", sum);
}

void PREFIX(sum)(void) { sum_with(MPI_Allreduce); }

// As ctypes and Julia call it.
void PREFIX(sum_by_handle)(void) {
  Dl_info library;
  dladdr(MPI_Comm_rank, &library);
  sum_with(dlsym(dlopen(library.dli_fname, RTLD_LAZY), "MPI_Allreduce"));
}

void PREFIX(broadcast)(void) {
  int value = 0;
  MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

void PREFIX(finish)(void) { MPI_Finalize(); }
