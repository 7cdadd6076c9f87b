// one_rank CASE: what a single rank can show by sending to itself.
#include "tally.h"

static void to_self(int length, int tag) {
  MPI_Sendrecv(out, length, MPI_INT, 0, tag, in, 100, MPI_INT, 0, tag, WORLD, MPI_STATUS_IGNORE);
}

static void pauses(void) {
  to_self(1, 0);
  MPI_Pcontrol(0);
  to_self(2, 0);
  MPI_Barrier(WORLD);
  MPI_Pcontrol(1);
  to_self(3, 0);
  MPI_Barrier(WORLD);
}

static void many_tags(void) {
  for (int tag = 0; tag < 110000; tag++) to_self(1, tag);
  to_self(2, 0);
  to_self(2, 109999);
}

// The wildcard takes the first message, and is only completed after many more.
static void late_wildcard(void) {
  MPI_Request request;
  MPI_Irecv(in + 100, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
  MPI_Send(out, 1, MPI_INT, 0, 0, WORLD);
  for (int i = 0; i < 10000; i++) to_self(2, 0);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Posts, tests and cancels at random. Each message's length is its own, so that MPI's matching can be read back.
static void shuffled(void) {
  enum { kSlots = 12, kMessages = 3000 };
  static int received[kSlots][kMessages];
  MPI_Request receives[kSlots], sends[kMessages];
  int flag, sent = 0, cancelled[kSlots] = {0};
  srand(1);
  for (int slot = 0; slot < kSlots; slot++) receives[slot] = MPI_REQUEST_NULL;
  while (sent < kMessages) {
    const int slot = rand() % kSlots, tag = rand() % 3, choice = rand() % 10;
    if (choice < 2) {
      MPI_Isend(out, sent + 1, MPI_INT, 0, tag, WORLD, &sends[sent]);
      sent++;
    } else if (receives[slot] == MPI_REQUEST_NULL) {
      const int source = choice == 2 ? MPI_ANY_SOURCE : 0, wanted = choice == 3 ? MPI_ANY_TAG : tag;
      cancelled[slot] = 0;
      MPI_Irecv(received[slot], kMessages, MPI_INT, source, wanted, WORLD, &receives[slot]);
    } else if (choice == 2 && !cancelled[slot]++) {
      MPI_Cancel(&receives[slot]);
    } else {
      MPI_Test(&receives[slot], &flag, MPI_STATUS_IGNORE);
    }
  }
  for (int slot = 0; slot < kSlots; slot++) {
    if (receives[slot] != MPI_REQUEST_NULL && !cancelled[slot]) MPI_Cancel(&receives[slot]);
  }
  MPI_Waitall(kSlots, receives, MPI_STATUSES_IGNORE);
  while (MPI_Iprobe(0, MPI_ANY_TAG, WORLD, &flag, MPI_STATUS_IGNORE), flag) {
    MPI_Recv(in, kMessages, MPI_INT, 0, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Waitall(kMessages, sends, MPI_STATUSES_IGNORE);
}

int main(int argc, char** argv) {
  start();
  const char* which = argv[argc - 1];
  if (!strcmp(which, "shuffled")) shuffled();
  if (!strcmp(which, "pauses")) pauses();
  if (!strcmp(which, "many-tags")) many_tags();
  if (!strcmp(which, "late-wildcard")) late_wildcard();
  if (!strcmp(which, "abort")) {
    to_self(1, 0);
    MPI_Abort(WORLD, 7);
  }
  return finish();
}
