// Makes calls of every kind, and prints what they took from the thread: floating-point flags, and its deepest stack.
#define _GNU_SOURCE
#include <fenv.h>
#include <pthread.h>

#include "tally.h"

enum { kStackBytes = 1 << 20, kPaint = 0xa5 };
static unsigned char stack[kStackBytes] __attribute__((aligned(4096)));

static void* call_every_kind(void* unused) {
  feclearexcept(FE_ALL_EXCEPT);
  int flag;
  MPI_Request requests[2];
  for (int i = 0; i < 100000; i++) CALL(0, Iprobe, 0, 1, WORLD, &flag, MPI_STATUS_IGNORE);
  CALL(0, Recv_init, in, 1, MPI_INT, 0, 1, WORLD, &requests[0]);
  CALL(0, Start, &requests[0]);
  for (int i = 0; i < 100000; i++) CALL(0, Test, &requests[0], &flag, MPI_STATUS_IGNORE);
  CALL(4, Isend, out, 1, MPI_INT, 0, 1, WORLD, &requests[1]);
  CALL(4, Waitall, 2, requests, MPI_STATUSES_IGNORE);
  CALL(0, Request_free, &requests[0]);
  CALL(4, Allgather, out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
  MPI_Comm part;
  CALL(0, Comm_split, WORLD, 0, 0, &part);
  CALL(0, Comm_free, &part);
  printf("%d ", fetestexcept(FE_ALL_EXCEPT));
  return unused;
}

int main(void) {
  int provided;
  CALL(0, Init_thread, NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
  memset(stack, kPaint, sizeof stack);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, sizeof stack);
  pthread_t thread;
  EXPECT(pthread_create(&thread, &attributes, call_every_kind, NULL) == 0 && pthread_join(thread, NULL) == 0);
  int untouched = 0;
  while (stack[untouched] == kPaint) untouched++;
  printf("%d\n", kStackBytes - untouched);
  return finish();
}
