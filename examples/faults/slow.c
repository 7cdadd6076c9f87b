// Jobs that are slow for a known reason, and healthy ones beside them. Work is sleep, so any machine will do.
//
//   mpicc -g slow.c -o slow
//   rocprof-hpc mpirun -n 4 ./slow chain        (no argument lists the cases; they need 4 ranks or more)
//   rocprof-hpc mpirun -n 4 ./slow chain 2 100  (a delay of 2 ms in each of 100 steps; with 0 the fault is mended)
//
// Each rank that is late on purpose prints by how much in all, and every rank how long its steps took.
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { kWorkMs = 20, kLargeBytes = 1 << 20 };

static int steps = 12, delay_ms = 150;
static int rank, size, step, left, right;
static MPI_Comm half, pair, clients;
static double planted_s, value, result;
static char large[kLargeBytes];

static void work(int ms) { nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000L}, NULL); }

static void delay_if(int is_slow, int ms) {
  if (!is_slow || ms == 0) return;
  const double start = MPI_Wtime();
  work(ms);
  planted_s += MPI_Wtime() - start;
}

static void compute(int slow_rank) {
  work(kWorkMs);
  delay_if(rank == slow_rank, delay_ms);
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

// Without a progress thread, the slow rank holds the others until its wait.
static void overlap(int slow) {
  MPI_Request request;
  MPI_Iallreduce(&value, &result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  compute(slow);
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

static void napping(int slow) {
  MPI_Request request;
  compute(slow);
  MPI_Iallreduce(&value, &result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  for (int done; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) usleep(100);
}

// Rank 0 waits by design.
static void server(int slow) {
  for (int peer = 1; rank == 0 && peer < size; peer++) receive_from(MPI_ANY_SOURCE);
  if (rank == 0) return;
  compute(slow);
  sum_over(clients);
  send_to(0);
}

static void neighbours(int slow) {
  static MPI_Comm circle;
  double edges[2];
  if (step == 0) MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){1}, 0, &circle);
  compute(slow);
  MPI_Neighbor_allgather(&value, 1, MPI_DOUBLE, edges, 1, MPI_DOUBLE, circle);
  sum_over(MPI_COMM_WORLD);
}

// A sum up a binary tree, and back down.
static void tree(int slow) {
  compute(slow);
  for (int child = 2 * rank + 1; child <= 2 * rank + 2 && child < size; child++) receive_from(child);
  if (rank > 0) send_to((rank - 1) / 2);
  if (rank > 0) receive_from((rank - 1) / 2);
  for (int child = 2 * rank + 1; child <= 2 * rank + 2 && child < size; child++) send_to(child);
}

// Across a grid that is two ranks wide.
static void wavefront(int slow) {
  if (rank % 2 == 1) receive_from(rank - 1);
  if (rank >= 2) receive_from(rank - 2);
  compute(slow);
  if (rank % 2 == 0 && rank + 1 < size) send_to(rank + 1);
  if (rank + 2 < size) send_to(rank + 2);
  sum_over(MPI_COMM_WORLD);
}

// Rank 0 only deals out the tasks, one to each.
static void master(int slow) {
  for (int peer = 1; rank == 0 && peer < size; peer++) send_to(peer);
  for (int peer = 1; rank == 0 && peer < size; peer++) receive_from(MPI_ANY_SOURCE);
  if (rank == 0) return;
  receive_from(0);
  compute(slow);
  send_to(0);
}

// No call is made twice, so the job has no steps.
static void no_steps(int slow) {
#define PHASE compute(slow), MPI_Barrier(MPI_COMM_WORLD)
  if (step == 0) PHASE, PHASE, PHASE, PHASE, PHASE, PHASE, PHASE, PHASE, PHASE, PHASE;
}

static void few_steps(int slow) {
  if (step < 3) allreduce(slow);
}

static void two_ranks(int slow) {
  delay_if(rank == 0, delay_ms);
  allreduce(slow);
}

static void one_stall(int slow) {
  delay_if(rank == slow && step == steps / 2, steps * delay_ms);
  allreduce(-1);
}

// The ranks meet only by row and by column.
static void grid_stall(int slow) {
  delay_if(rank == slow && step == steps / 2, steps * delay_ms);
  halves(-1);
  sum_over(pair);
}

static void first_stall(int slow) {
  delay_if(rank == slow && step == 0, steps * delay_ms / 2);
  allreduce(-1);
}

static void last_stall(int slow) {
  allreduce(-1);
  delay_if(rank == slow && step == steps - 1, steps * delay_ms / 2);
  if (step == steps - 1) MPI_Barrier(MPI_COMM_WORLD);
}

static void every_third(int slow) { allreduce(step % 3 == 1 ? slow : -1); }

// The ranks take from 0 to 60 ms to start, and rank 0 writes a little at the end.
static void chores(int slow) {
  if (step == 0) work(60 * rank / (size - 1));
  allreduce(slow);
  if (rank == 0 && step == steps - 1) work(kWorkMs);
}

static void part_of_run(int slow) { allreduce(step >= steps / 2 && step < steps * 5 / 6 ? slow : -1); }

static void taking_turns(int slow) {
  if (step % size == rank) work(delay_ms);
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
  delay_if(strcmp(own, last) == 0, delay_ms);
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
    {"overlap", overlap, 1},
    {"late-receiver", large_messages, 1},
    {"any-source", any_source, 2},
    {"probe", probe, 3},
    {"polling", polling, 1},
    {"napping", napping, 2},
    {"server", server, 3},
    {"neighbours", neighbours, 2},
    {"tree", tree, 3},
    {"wavefront", wavefront, 1},
    {"master", master, 2},
    {"no-steps", no_steps, 1},
    {"few-steps", few_steps, 2},
    {"two-ranks", two_ranks, 3},
    {"one-stall", one_stall, 1},
    {"grid-stall", grid_stall, 2},
    {"first-stall", first_stall, 3},
    {"last-stall", last_stall, 0},
    {"every-third", every_third, 1},
    {"part-of-run", part_of_run, 3},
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
    {"healthy-server", server, -1},
    {"healthy-wavefront", wavefront, -1},
    {"healthy-master", master, -1},
    {"healthy-no-steps", no_steps, -1},
    {"healthy-chores", chores, -1},
    {"healthy-taking-turns", taking_turns, -1},
};
enum { kCases = sizeof cases / sizeof *cases };

int main(int argc, char** argv) {
  int chosen = 0;
  while (argc >= 2 && chosen < kCases && strcmp(argv[1], cases[chosen].name) != 0) chosen++;
  if (argc > 2) delay_ms = atoi(argv[2]);
  if (argc > 3) steps = atoi(argv[3]);
  if (argc < 2 || chosen == kCases) {
    for (int each = 0; each < kCases; each++) puts(cases[each].name);
    return 2;
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0, rank, &clients);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (step = 0; step < steps; step++) cases[chosen].step(cases[chosen].slow);
  printf("rank %d took %.4f s\n", rank, MPI_Wtime() - start);
  if (planted_s > 0) printf("rank %d was late by %.3f s\n", rank, planted_s);
  MPI_Finalize();
  return 0;
}
