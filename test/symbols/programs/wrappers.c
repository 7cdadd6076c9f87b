// Calls MPI through two layers of thin wrappers, and from functions that only look like wrappers.
#include <mpi.h>
#include <time.h>

#define APART __attribute__((noinline))

static volatile double sink;

static APART void work(int ms) {
  for (const clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;) {
    for (int turn = 0; turn < 20000; turn++) sink += turn;
  }
}

static APART void reduce(double* value, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);  // in reduce
  sink = *value;
}

static inline __attribute__((always_inline)) double sum(double value) {
  reduce(&value, MPI_SUM);  // in sum
  return value;
}

static APART void pressure(void) {
  work(10);
  sink = sum(1);  // in pressure
}

static APART void energy(void) {
  work(10);
  sink = sum(2);  // in energy
}

static APART void step(void) {
  pressure();
  energy();
  MPI_Barrier(MPI_COMM_WORLD);  // in step
  sink = 0;
}

static APART void announce(int* value) {
  MPI_Bcast(value, 1, MPI_INT, 0, MPI_COMM_WORLD);  // in announce
  sink = *value;
}

int main(int count, char** words) {
  MPI_Init(&count, &words);
  announce(&count);
  for (int warm_up = 0; warm_up < 5; warm_up++) step();
  for (int turn = 0; turn < 20; turn++) step();
  MPI_Finalize();
}
