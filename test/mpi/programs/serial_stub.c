// A stand-in for the stub of MPI that comes with a sequential solver, and with -DSOLVER a library that uses it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int MPI_Init(int*, char***);
int MPI_Barrier(int);
void mpi_allreduce_(void);

#ifdef SOLVER
void solve(void) {
  MPI_Init(NULL, NULL);
  MPI_Barrier(0);
  mpi_allreduce_();
  ((int (*)(int))dlsym(RTLD_DEFAULT, "MPI_Barrier"))(0);
}
#else
int MPI_Init(int* count, char*** arguments) { return dprintf(1, "stub init\n"); }
int MPI_Barrier(int communicator) { return dprintf(1, "stub barrier\n"); }
void mpi_allreduce_(void) { dprintf(1, "stub allreduce\n"); }
#endif
