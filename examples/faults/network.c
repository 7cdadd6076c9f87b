// Jobs that the network holds up, and healthy ones beside them. Work is sleep, so any machine will do.
//
//   mpicc -g network.c -o network
//   rocprof-hpc mpirun -n 2 ./network sums          (no argument lists the cases)
//   rocprof-hpc mpirun -n 2 ./network sums mended   (the same values, sent together)
//
// Within one node, small transfers are too quick to matter: use two nodes, or give mpirun `--mca btl tcp,self`.
// The cases with large transfers are healthy until a link is slowed down, for a while or throughout. On one node:
//
//   tc qdisc add dev eth0 root tbf rate 100mbit burst 32kb latency 400ms; sleep 1; tc qdisc del dev eth0 root
//
// Rank 0 prints when the steps begin, and how long they took.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { kSteps = 60, kWorkMs = 10, kValues = 400, kLarge = 32768 };

static int rank, size, left, right;
// How many values travel together in the cases that are bound by latency.
static int batch = 1;
static double out[kLarge], in[2 * kLarge];
static MPI_Request requests[2 * kValues];

static void work(void) { nanosleep(&(struct timespec){0, kWorkMs * 1000000L}, NULL); }

// Many small transfers.

static void sums(void) {
  for (int at = 0; at < kValues; at += batch) {
    MPI_Allreduce(out + at, in + at, batch, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
}

static void shifts(void) {
  for (int at = 0; at < kValues; at += batch) {
    MPI_Sendrecv(out + at, batch, MPI_DOUBLE, right, 0, in + at, batch, MPI_DOUBLE, left, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
}

static void cells(void) {
  int count = 0;
  for (int at = 0; at < kValues; at += batch) {
    MPI_Irecv(in + at, batch, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[count++]);
    MPI_Isend(out + at, batch, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[count++]);
  }
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void questions(void) {
  const int partner = rank ^ 1;
  for (int at = 0; at < kValues && partner < size; at += batch) {
    if (rank < partner) MPI_Send(out + at, batch, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD);
    MPI_Recv(in + at, batch, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank > partner) MPI_Send(in + at, batch, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD);
  }
}

// One large transfer.

static void gradients(void) { MPI_Allreduce(out, in, kLarge, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }

static void transpose(void) {
  MPI_Alltoall(out, kLarge / size, MPI_DOUBLE, in, kLarge / size, MPI_DOUBLE, MPI_COMM_WORLD);
}

static void faces(void) {
  MPI_Irecv(in, kLarge / 2, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(in + kLarge, kLarge / 2, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(out, kLarge / 2, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(out, kLarge / 2, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static const struct {
  const char* name;
  void (*communicate)(void);
} kCases[] = {{"sums", sums},           {"shifts", shifts},       {"cells", cells}, {"questions", questions},
              {"gradients", gradients}, {"transpose", transpose}, {"faces", faces}};

int main(int argc, char** argv) {
  const size_t count = sizeof kCases / sizeof *kCases;
  size_t chosen = 0;
  while (chosen < count && (argc < 2 || strcmp(argv[1], kCases[chosen].name) != 0)) chosen++;
  if (chosen == count) {
    for (size_t at = 0; at < count; at++) puts(kCases[at].name);
    return 2;
  }
  if (argc > 2 && strcmp(argv[2], "mended") == 0) batch = kValues;

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) puts("the steps begin");
  fflush(stdout);
  const double start = MPI_Wtime();
  for (int step = 0; step < kSteps; step++) {
    work();
    kCases[chosen].communicate();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("the steps took %.4f s\n", MPI_Wtime() - start);
  MPI_Finalize();
}
