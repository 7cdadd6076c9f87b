// Rank 2 is late at each step, and the others wait for it in the way that the argument names. It prints by how much.
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { kSteps = 6, kSlow = 2, kWorkMs = 10, kDelayMs = 90, kLargeBytes = 1 << 20 };

static int rank, size, left, right;
static double planted_s, value, result;
static char sent[kLargeBytes], received[kLargeBytes];
static MPI_Win window;

static void sleep_us(long us) { nanosleep(&(struct timespec){0, us * 1000}, NULL); }

static void spin_us(long us) {
  for (const double until = MPI_Wtime() + us * 1e-6; MPI_Wtime() < until;) continue;
}

static void delay(void) {
  if (rank != kSlow) return;
  const double start = MPI_Wtime();
  sleep_us(1000 * kDelayMs);
  planted_s += MPI_Wtime() - start;
}

static void compute(void) {
  sleep_us(1000 * kWorkMs);
  delay();
}

static void iallreduce(void) {
  MPI_Request request;
  MPI_Iallreduce(&value, &result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  compute();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Too large to leave without its sender's help, since it is not in one piece.
static void rendezvous(void) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Datatype strided;
  MPI_Type_vector(kLargeBytes / 2048, 1024, 2048, MPI_CHAR, &strided);
  MPI_Type_commit(&strided);
  MPI_Irecv(received, 1, strided, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(sent, 1, strided, right, 0, MPI_COMM_WORLD, &requests[1]);
  compute();
  MPI_Waitall(2, requests, statuses);
  MPI_Type_free(&strided);
}

// Open MPI completes a persistent send, however small, only once its receiver has looked.
static void persistent(void) {
  static MPI_Request requests[4];
  static double edges[2];
  static int is_made;
  MPI_Status statuses[4];
  for (int side = 0; !is_made && side < 2; side++) {
    MPI_Recv_init(&edges[side], 1, MPI_DOUBLE, side ? right : left, side, MPI_COMM_WORLD, &requests[side]);
    MPI_Send_init(&value, 1, MPI_DOUBLE, side ? left : right, side, MPI_COMM_WORLD, &requests[2 + side]);
  }
  is_made = 1;
  MPI_Startall(4, requests);
  compute();
  MPI_Waitall(4, requests, statuses);
}

// Rank 1 waits for the root, which the slow rank has held in the step before.
static void gather(void) {
  compute();
  MPI_Gather(sent, kLargeBytes / 4, MPI_CHAR, received, kLargeBytes / 4, MPI_CHAR, 0, MPI_COMM_WORLD);
}

static void probe_for_size(void) {
  compute();
  for (int peer = 1; rank == 0 && peer < size; peer++) {
    MPI_Probe(size - peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(received, kLargeBytes, MPI_CHAR, size - peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (rank > 0) MPI_Send(sent, kLargeBytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
}

static void poll_with(void (*between)(long)) {
  MPI_Request request;
  compute();
  MPI_Iallreduce(&value, &result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  for (int done; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) between(500);
}

static void naps(void) { poll_with(sleep_us); }
static void work_between_polls(void) { poll_with(spin_us); }

static void probes(void) {
  compute();
  MPI_Send(&value, 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD);
  for (int found; MPI_Iprobe(left, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE), !found;) sleep_us(500);
  MPI_Recv(&result, 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// The slow rank is late while it holds the lock.
static void lock(void) {
  sleep_us(1000 * kWorkMs);
  if (rank != kSlow) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Get(&result, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, window);
  MPI_Win_flush(0, window);
  if (rank == kSlow) MPI_Barrier(MPI_COMM_WORLD);
  delay();
  MPI_Win_unlock(0, window);
  MPI_Barrier(MPI_COMM_WORLD);
}

// Where the target has to take part, the others wait until it is in MPI again.
static void flush(void) {
  MPI_Win_lock_all(0, window);
  compute();
  MPI_Accumulate(&value, 1, MPI_DOUBLE, kSlow, 0, 1, MPI_DOUBLE, MPI_SUM, window);
  MPI_Win_flush(kSlow, window);
  MPI_Win_unlock_all(window);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void epochs(void) {
  MPI_Group world, origin, target;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &left, &origin);
  MPI_Group_incl(world, 1, &right, &target);
  compute();
  MPI_Win_post(origin, 0, window);
  MPI_Win_start(target, 0, window);
  MPI_Put(&value, 1, MPI_DOUBLE, right, 0, 1, MPI_DOUBLE, window);
  MPI_Win_complete(window);
  MPI_Win_wait(window);
}

int main(int argc, char** argv) {
#define CASE(step, has_window) \
  { #step, step, has_window }
  const struct {
    const char* name;
    void (*step)(void);
    int has_window;
  } cases[] = {CASE(iallreduce, 0), CASE(rendezvous, 0), CASE(naps, 0),          CASE(work_between_polls, 0),
               CASE(probes, 0),     CASE(lock, 1),       CASE(flush, 1),         CASE(epochs, 1),
               CASE(persistent, 0), CASE(gather, 0),     CASE(probe_for_size, 0)};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
    if (strcmp(cases[at].name, argv[1]) != 0) continue;
    if (cases[at].has_window) MPI_Win_create(received, 64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < kSteps; step++) cases[at].step();
    if (cases[at].has_window) MPI_Win_free(&window);
  }
  if (planted_s > 0) printf("late by %f s\n", planted_s);
  return MPI_Finalize();
}
