// Jobs that are slow for a known reason, and healthy ones beside them. Work is sleep, so any machine will do.
//
//   mpicc -g slow.c -o slow
//   rocprof-hpc mpirun -n 4 ./slow chain        (no argument lists the cases; they need 4 ranks or more)
//
// Each rank that is late on purpose prints by how much in all, to compare with the report.
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { kSteps = 12, kWorkMs = 20, kDelayMs = 150, kLargeBytes = 1 << 20 };

static int rank, size, step, left, right;
static MPI_Comm half;
static double planted_s, value, result;
static char large[kLargeBytes];

static void work(int ms) { nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000L}, NULL); }

static void delay_if(int is_slow, int ms) {
  if (!is_slow) return;
  const double start = MPI_Wtime();
  work(ms);
  planted_s += MPI_Wtime() - start;
}

static void compute(int slow_rank) {
  work(kWorkMs);
  delay_if(rank == slow_rank, kDelayMs);
}

static void sum_over(MPI_Comm comm) { MPI_Allreduce(&value, &result, 1, MPI_DOUBLE, MPI_SUM, comm); }
static void send_to(int peer) { MPI_Send(&value, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD); }
static void receive_from(int peer) { MPI_Recv(&result, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

// Ways to communicate, once a step. `slow` is the rank to delay, or -1.

static void allreduce(int slow) {
  compute(slow);
  sum_over(MPI_COMM_WORLD);
}

static void alltoall(int slow) {
  compute(slow);
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, large, 64, MPI_CHAR, MPI_COMM_WORLD);
}

static void bcast(int slow) {
  compute(slow);
  MPI_Bcast(&value, 1, MPI_DOUBLE, 2, MPI_COMM_WORLD);
}

// The root is the one that everybody sees arriving last.
static void reduce_bcast(int slow) {
  compute(slow);
  MPI_Reduce(&value, &result, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  MPI_Bcast(&result, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
}

// Rank 1 delays rank 2, which then arrives last.
static void chain(int slow) {
  compute(slow);
  if (rank == 1) send_to(2);
  if (rank == 2) receive_from(1);
  work(rank == 1 ? kWorkMs - 2 : kWorkMs);
  sum_over(MPI_COMM_WORLD);
}

static void long_chain(int slow) {
  compute(slow);
  if (rank > 0) receive_from(rank - 1);
  if (rank < size - 1) send_to(rank + 1);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void halves(int slow) {
  compute(slow);
  sum_over(half);
}

static void halves_then_world(int slow) {
  halves(slow);
  work(kWorkMs);
  sum_over(MPI_COMM_WORLD);
}

static void halo(int slow) {
  MPI_Request requests[4];
  double edges[2];
  MPI_Irecv(&edges[0], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(&edges[1], 1, MPI_DOUBLE, right, 2, MPI_COMM_WORLD, &requests[1]);
  compute(slow);
  MPI_Isend(&value, 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(&value, 1, MPI_DOUBLE, left, 2, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void ring(int slow) {
  compute(slow);
  MPI_Sendrecv(&value, 1, MPI_DOUBLE, right, 0, &result, 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void iallreduce(int slow) {
  MPI_Request request;
  compute(slow);
  MPI_Iallreduce(&value, &result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// A large message cannot leave before its receive is posted.
static void large_messages(int slow) {
  compute(slow);
  if (rank % 2 == 0 && rank + 1 < size) MPI_Send(large, kLargeBytes, MPI_CHAR, rank + 1, 0, MPI_COMM_WORLD);
  if (rank % 2 == 1) MPI_Recv(large, kLargeBytes, MPI_CHAR, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void any_source(int slow) {
  compute(slow);
  if (rank != 0) send_to(0);
  for (int peer = 1; rank == 0 && peer < size; peer++) receive_from(MPI_ANY_SOURCE);
  MPI_Bcast(&result, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
}

static void probe(int slow) {
  compute(slow);
  send_to(right);
  MPI_Probe(left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  receive_from(left);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void polling(int slow) {
  MPI_Request request;
  compute(slow);
  send_to(right);
  MPI_Irecv(&result, 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &request);
  for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void neighbours(int slow) {
  static MPI_Comm circle;
  double edges[2];
  if (step == 0) MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){1}, 0, &circle);
  compute(slow);
  MPI_Neighbor_allgather(&value, 1, MPI_DOUBLE, edges, 1, MPI_DOUBLE, circle);
  sum_over(MPI_COMM_WORLD);
}

static void two_ranks(int slow) {
  delay_if(rank == 0, kDelayMs);
  allreduce(slow);
}

static void one_stall(int slow) {
  delay_if(rank == slow && step == kSteps / 2, kSteps * kDelayMs);
  allreduce(-1);
}

static void taking_turns(int slow) {
  if (step % size == rank) work(kDelayMs);
  allreduce(slow);
}

// Needs several nodes: every rank on the last rank's node is slow.
static void whole_node(int slow) {
  static char own[256], last[256];
  if (step == 0) {
    gethostname(own, sizeof own - 1);
    memcpy(last, own, sizeof own);
    MPI_Bcast(last, sizeof last, MPI_CHAR, size - 1, MPI_COMM_WORLD);
  }
  delay_if(strcmp(own, last) == 0, kDelayMs);
  allreduce(slow);
}

static const struct {
  const char* name;
  void (*step)(int slow);
  int slow;
} cases[] = {
    {"allreduce", allreduce, 2},
    {"alltoall", alltoall, 0},
    {"late-root", bcast, 2},
    {"reduce-bcast", reduce_bcast, 3},
    {"chain", chain, 1},
    {"long-chain", long_chain, 0},
    {"sub-communicator", halves, 3},
    {"sub-communicator-chain", halves_then_world, 1},
    {"halo", halo, 1},
    {"ring", ring, 2},
    {"iallreduce", iallreduce, 3},
    {"late-receiver", large_messages, 1},
    {"any-source", any_source, 2},
    {"probe", probe, 3},
    {"polling", polling, 1},
    {"neighbours", neighbours, 2},
    {"two-ranks", two_ranks, 3},
    {"one-stall", one_stall, 1},
    {"slow-node", whole_node, -1},
    {"healthy-allreduce", allreduce, -1},
    {"healthy-alltoall", alltoall, -1},
    {"healthy-reduce-bcast", reduce_bcast, -1},
    {"healthy-chain", long_chain, -1},
    {"healthy-sub-communicators", halves_then_world, -1},
    {"healthy-halo", halo, -1},
    {"healthy-ring", ring, -1},
    {"healthy-iallreduce", iallreduce, -1},
    {"healthy-any-source", any_source, -1},
    {"healthy-taking-turns", taking_turns, -1},
};
enum { kCases = sizeof cases / sizeof *cases };

int main(int argc, char** argv) {
  int chosen = 0;
  while (argc == 2 && chosen < kCases && strcmp(argv[1], cases[chosen].name) != 0) chosen++;
  if (argc != 2 || chosen == kCases) {
    for (int each = 0; each < kCases; each++) puts(cases[each].name);
    return 2;
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  MPI_Barrier(MPI_COMM_WORLD);
  for (step = 0; step < kSteps; step++) cases[chosen].step(cases[chosen].slow);
  if (planted_s > 0) printf("rank %d was late by %.3f s\n", rank, planted_s);
  MPI_Comm_free(&half);
  MPI_Finalize();
  return 0;
}
