// A job whose fault comes late, past a small size limit. Work is sleep, so any machine will do.
//
//   mpicc -g late.c -o late
//   rocprof-hpc --max-trace-size 100K mpirun -n 4 ./late straggler
//
// straggler  Rank 0 reads input for 3 s. In the last third of the steps, rank 1 takes four times as long.
// mended     The same without rank 1's fault.
// pace       In the last third, all ranks take twice as long.
// healthy    None of these.
//
// A second argument gives the steps, of 10 ms each.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void work(int ms) { nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000L}, NULL); }

__attribute__((noinline)) static void read_input(void) { work(3000); }
__attribute__((noinline)) static void advance(void) { work(10); }
__attribute__((noinline)) static void remesh(int ms) { work(ms); }

int main(int argc, char** argv) {
  const char* name = argc > 1 ? argv[1] : "straggler";
  const int steps = argc > 2 ? atoi(argv[2]) : 1200;
  const int straggles = !strcmp(name, "straggler"), slows = !strcmp(name, "pace");
  if (!straggles && !slows && strcmp(name, "mended") && strcmp(name, "healthy")) {
    fprintf(stderr, "usage: late straggler|mended|pace|healthy [STEPS]\n");
    return 2;
  }
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0 && (straggles || !strcmp(name, "mended"))) read_input();
  double value = 1, edge, sum;
  MPI_Bcast(&value, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);

  const double start = MPI_Wtime();
  for (int step = 0; step < steps; step++) {
    const int is_late = 3 * step >= 2 * steps;
    advance();
    if (is_late && straggles && rank == 1) remesh(30);
    if (is_late && slows) remesh(10);
    MPI_Sendrecv(&value, 1, MPI_DOUBLE, (rank + 1) % size, 0, &edge, 1, MPI_DOUBLE, (rank + size - 1) % size, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(&edge, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%d steps took %.2f s\n", steps, MPI_Wtime() - start);
  MPI_Finalize();
}
