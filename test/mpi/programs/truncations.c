// Completes a receive whose message is too long in every way there is, with statuses ignored, on two ranks. Rank 1
// prints all that a program can see of it. Libraries differ, and each must do with the profiler what it does without.
#include "tally.h"

enum Way { kWait, kTest, kWaitany, kTestany, kWaitsome, kTestsome, kWaitall, kTestall, kWays };

// `kLate` comes while the call is waiting. `kAlone` is late too, and the other request's message comes after the call.
enum Arrival { kEarly, kLate, kAlone, kArrivals };

static int handled;
static void count_error(MPI_Comm* communicator, int* code, ...) { handled++; }

static int complete(enum Way way, MPI_Request* requests) {
  int result, done = 0, index, indices[2];
  if (way == kWait) return MPI_Wait(requests, MPI_STATUS_IGNORE);
  if (way == kWaitany) return MPI_Waitany(1, requests, &index, MPI_STATUS_IGNORE);
  if (way == kWaitsome) return MPI_Waitsome(1, requests, &done, indices, MPI_STATUSES_IGNORE);
  if (way == kWaitall) return MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  do {
    result = way == kTest       ? MPI_Test(requests, &done, MPI_STATUS_IGNORE)
             : way == kTestany  ? MPI_Testany(1, requests, &index, &done, MPI_STATUS_IGNORE)
             : way == kTestsome ? MPI_Testsome(1, requests, &done, indices, MPI_STATUSES_IGNORE)
                                : MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
  } while (result == MPI_SUCCESS && !done);
  return result;
}

static void send_both(enum Arrival arrival) {
  MPI_Recv(in, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
  if (arrival != kAlone) MPI_Send(out, 3, MPI_INT, 1, 2, WORLD);
  MPI_Send(out, 2, MPI_INT, 1, 1, WORLD);
  if (arrival == kEarly) MPI_Barrier(WORLD);
  MPI_Barrier(WORLD);
  if (arrival == kAlone) MPI_Send(out, 3, MPI_INT, 1, 2, WORLD);
}

// `persistent` says which of the two requests is, if any.
static void receive_both(enum Way way, enum Arrival arrival, int persistent) {
  MPI_Request requests[2];
  (persistent == 1 ? MPI_Recv_init : MPI_Irecv)(in, 1, MPI_INT, 0, 1, WORLD, &requests[0]);
  if (persistent == 1) MPI_Start(&requests[0]);
  (persistent == 2 ? MPI_Recv_init : MPI_Irecv)(in + 1, 100, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &requests[1]);
  if (persistent == 2) MPI_Start(&requests[1]);
  MPI_Send(out, 0, MPI_INT, 0, 0, WORLD);
  if (arrival == kEarly) MPI_Barrier(WORLD);
  int error_class;
  handled = 0;
  MPI_Error_class(complete(way, requests), &error_class);
  printf("way %d, arrival %d, persistent %d: class %d, handled %d, null %d %d\n", way, arrival, persistent, error_class,
         handled, requests[0] == MPI_REQUEST_NULL, requests[1] == MPI_REQUEST_NULL);
  MPI_Barrier(WORLD);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}

int main(void) {
  start();
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(count_error, &handler);
  for (int own_handler = 0; own_handler < 2; own_handler++) {
    MPI_Comm_set_errhandler(WORLD, own_handler ? handler : MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, own_handler ? handler : MPI_ERRORS_RETURN);
    for (int variant = 0; variant < kWays * kArrivals * 3; variant++) {
      const enum Way way = variant % kWays;
      const enum Arrival arrival = variant / kWays % kArrivals;
      const int persistent = variant / kWays / kArrivals;
      if ((arrival != kEarly || persistent == 2) && way != kWaitall) continue;
#ifndef OPEN_MPI
      // Only Open MPI gives up on the other requests.
      if (arrival == kAlone) continue;
#endif
      rank == 0 ? send_both(arrival) : receive_both(way, arrival, persistent);
    }
  }
  return finish();
}
