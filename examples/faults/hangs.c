// Jobs that hang, disagree, die or sit badly, each through one planted fault. docs/hangs.md says what to expect.
//
//   mpicc -g hangs.c -o hangs
//   rocprof-hpc -d traces mpirun -n 4 ./hangs absent &
//   sleep 10; rocprof-hpc status traces
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kRanks = 4, kWarmUpSteps = 7 };

static int rank;
static int in[8], out[8];

static void get_stuck(void) {
  for (;;) pause();
}

static void sum(MPI_Comm communicator) { MPI_Allreduce(in, out, 4, MPI_INT, MPI_SUM, communicator); }

static void receive(int source, int tag) { MPI_Recv(out, 1, MPI_INT, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

static void send_to(int destination, int tag) { MPI_Send(in, 1, MPI_INT, destination, tag, MPI_COMM_WORLD); }

// Hangs

static void absent(void) {
  if (rank == 3) get_stuck();
  sum(MPI_COMM_WORLD);
}

static double smooth(double error) {
  for (int sweep = 0; sweep < 1000; sweep++) error = error / 2 + 1;
  return error;
}

static double measure(double error) {
  for (int cell = 0; cell < 1000; cell++) error = (error + 2) / 2;
  return error;
}

// It goes in and out of two functions, and never out of this one.
static void converge(void) {
  volatile double error = 3;
  while (error > 1) error = measure(smooth(error));
}

static void endless_loop(void) {
  if (rank == 3) converge();
  sum(MPI_COMM_WORLD);
}

// Rank 0 waits for 3 and 3 for 2, but they are victims too.
static void chain(void) {
  if (rank == 1) get_stuck();
  receive((rank + kRanks - 1) % kRanks, 0);
  send_to((rank + 1) % kRanks, 0);
}

static void subcommunicator(void) {
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  if (rank == 2) get_stuck();
  sum(half);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void halo(void) {
  if (rank == 1) get_stuck();
  const int neighbours[] = {(rank + 1) % kRanks, (rank + kRanks - 1) % kRanks};
  MPI_Request requests[4];
  MPI_Status statuses[4];
  for (int side = 0; side < 2; side++) {
    MPI_Irecv(&out[side], 1, MPI_INT, neighbours[side], 0, MPI_COMM_WORLD, &requests[side]);
    MPI_Isend(&in[side], 1, MPI_INT, neighbours[side], 0, MPI_COMM_WORLD, &requests[2 + side]);
  }
  MPI_Waitall(4, requests, statuses);
  sum(MPI_COMM_WORLD);
}

static void polling(void) {
  if (rank == 2) get_stuck();
  MPI_Request request;
  MPI_Iallreduce(in, out, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  for (int done = 0; !done; usleep(1000)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

// It goes to MPI_Finalize, as a rank of mpi4py does after an uncaught exception.
static void left_early(void) {
  if (rank == 1) return;
  if (rank == 0) receive(1, 0);
  if (rank > 1) receive(0, 0);
}

// Deadlocks

static void receive_ring(void) {
  receive((rank + 1) % kRanks, 0);
  send_to((rank + kRanks - 1) % kRanks, 0);
}

static void head_to_head(void) {
  if (rank != 1 && rank != 2) return;
  MPI_Ssend(in, 1, MPI_INT, 3 - rank, 0, MPI_COMM_WORLD);
  receive(3 - rank, 0);
}

static void wrong_tag(void) {
  if (rank == 0) send_to(2, 7);
  if (rank == 2) receive(0, 8);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void one_result_too_many(void) {
  if (rank > 0) send_to(0, 0);
  for (int result = 0; rank == 0 && result < kRanks; result++) receive(MPI_ANY_SOURCE, 0);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void communicator_order(void) {
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  sum(rank == 1 ? copy : MPI_COMM_WORLD);
  sum(rank == 1 ? MPI_COMM_WORLD : copy);
}

// Mismatches. MPI leaves their outcome open: a hang, an error or a wrong answer.

static void skipped_collective(void) {
  if (rank != 3) sum(MPI_COMM_WORLD);
}

static void wrong_operation(void) {
  if (rank == 2) MPI_Barrier(MPI_COMM_WORLD);
  if (rank != 2) sum(MPI_COMM_WORLD);
}

static void wrong_count(void) { MPI_Bcast(in, rank == 3 ? 8 : 4, MPI_INT, 0, MPI_COMM_WORLD); }

static void wrong_type(void) { MPI_Allreduce(in, out, 4, rank == 1 ? MPI_FLOAT : MPI_INT, MPI_SUM, MPI_COMM_WORLD); }

static void wrong_root(void) { MPI_Bcast(in, 4, MPI_INT, rank == 3 ? 3 : 0, MPI_COMM_WORLD); }

static void wrong_reduction(void) { MPI_Allreduce(in, out, 4, MPI_INT, rank == 0 ? MPI_MAX : MPI_SUM, MPI_COMM_WORLD); }

// Deaths, while the others wait

static void die(void (*how)(void)) {
  if (rank == 2) {
    sleep(2);
    how();
  }
  sum(MPI_COMM_WORLD);
}

static void pass_bad_buffer(void) { MPI_Allreduce((void*)8, out, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD); }
static void call_abort(void) { MPI_Abort(MPI_COMM_WORLD, 3); }
static void raise_kill(void) { raise(SIGKILL); }
static void call_exit(void) { exit(0); }

static void segfault(void) { die(pass_bad_buffer); }
static void aborted(void) { die(call_abort); }
static void killed(void) { die(raise_kill); }
static void early_exit(void) { die(call_exit); }

// Placement, which is settled before MPI starts

static void pin_to_first_cpu(void) {
  cpu_set_t cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) == 0) return;
  }
}

// No fault: a server and a spare rank wait for as long as the other two work.
static void idle_ranks(void) {
  MPI_Comm workers;
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &workers);
  if (rank == 2) receive(MPI_ANY_SOURCE, 0);
  for (; rank < 2; usleep(10000)) sum(workers);
}

static void healthy(void) { sum(MPI_COMM_WORLD); }

static const struct Fault {
  const char* name;
  void (*run)(void);
  void (*before_mpi)(void);
} faults[] = {
    {"absent", absent, NULL},
    {"endless-loop", endless_loop, NULL},
    {"chain", chain, NULL},
    {"subcommunicator", subcommunicator, NULL},
    {"halo", halo, NULL},
    {"polling", polling, NULL},
    {"left-early", left_early, NULL},
    {"receive-ring", receive_ring, NULL},
    {"head-to-head", head_to_head, NULL},
    {"wrong-tag", wrong_tag, NULL},
    {"one-result-too-many", one_result_too_many, NULL},
    {"communicator-order", communicator_order, NULL},
    {"skipped-collective", skipped_collective, NULL},
    {"wrong-operation", wrong_operation, NULL},
    {"wrong-count", wrong_count, NULL},
    {"wrong-type", wrong_type, NULL},
    {"wrong-root", wrong_root, NULL},
    {"wrong-reduction", wrong_reduction, NULL},
    {"segfault", segfault, NULL},
    {"abort", aborted, NULL},
    {"killed", killed, NULL},
    {"early-exit", early_exit, NULL},
    {"same-core", healthy, pin_to_first_cpu},
    {"idle-ranks", idle_ranks, NULL},
    {"none", healthy, NULL},
};

int main(int argc, char** argv) {
  const struct Fault* end = faults + sizeof faults / sizeof *faults;
  const struct Fault* fault = faults;
  while (fault < end && (argc != 2 || strcmp(fault->name, argv[1]) != 0)) fault++;
  if (fault == end) {
    fprintf(stderr, "usage: mpirun -n %d %s FAULT, which is one of:\n", kRanks, argv[0]);
    for (fault = faults; fault < end; fault++) fprintf(stderr, "  %s\n", fault->name);
    return 2;
  }

  if (fault->before_mpi) fault->before_mpi();
  MPI_Init(&argc, &argv);
  int size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != kRanks) {
    fprintf(stderr, "%s needs %d ranks\n", argv[0], kRanks);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  for (int step = 0; step < kWarmUpSteps; step++) sum(MPI_COMM_WORLD);
  fault->run();
  MPI_Finalize();
  return 0;
}
