// polls CASE: one rank that polls in vain.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "busy.h"
#include "tally.h"

static MPI_Request requests[2];
static int flag;

static void test(int times) {
  for (int i = 0; i < times; i++) CALL(0, Test, &requests[0], &flag, MPI_STATUS_IGNORE);
}

static void* test_and_end(void* unused) {
  test(12345);
  return unused;
}

// Loops of every length and kind, which end in a success, in another call, in a mark, and with their thread.
static void shapes(void) {
  int index, indices[2];
  test(100000);
  CALL(0, Barrier, WORLD);
  for (int i = 0; i < 50000; i++) {
    CALL(0, Iprobe, 0, 2, WORLD, &flag, MPI_STATUS_IGNORE);
    CALL(0, Testany, 1, requests, &index, &flag, MPI_STATUS_IGNORE);
  }
  for (int i = 0; i < 20000; i++) {
    CALL(0, Testall, 2, requests, &flag, MPI_STATUSES_IGNORE);
    CALL(0, Testsome, 2, requests, &index, indices, MPI_STATUSES_IGNORE);
    CALL(0, Test, &requests[1], &flag, MPI_STATUS_IGNORE);
  }
  for (int length = 1; length < 1500; length += 1 + length / 8) {
    test(length);
    CALL(0, Barrier, WORLD);
  }
  int (*mark)(const char*) = dlsym(RTLD_DEFAULT, "roctxMarkA");
  for (int i = 0; i < 10; i++) {
    test(3000);
    mark("between polls");
  }
  pthread_t thread;
  pthread_create(&thread, NULL, test_and_end, NULL);
  pthread_join(thread, NULL);
}

// The message is sent behind the profiler's back, so that the test which takes it comes in the midst of its loop.
static void successes(void) {
  Dl_info place;
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Comm_rank"), &place);
  void* library = dlopen(place.dli_fname, RTLD_LAZY);
  void* (*look_up)(void*, const char*) = dlsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym");
  int (*unseen_send)(const void*, int, MPI_Datatype, int, int, MPI_Comm) = look_up(library, "PMPI_Send");
  for (int length = 1; length <= 40; length++) {
    CALL(0, Irecv, in, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &requests[1]);
    flag = 0;
    for (int i = 0; !flag; i++) {
      if (i == 37 * length) unseen_send(out, length, MPI_INT, 0, length, MPI_COMM_SELF);
      CALL(flag ? 4 * length : 0, Test, &requests[1], &flag, MPI_STATUS_IGNORE);
    }
  }
}

// Every `every` polls, a further `long_ns` pass: inside the poll if slow_polls.c is told so by the tag, or after it.
static void paced(int every, int long_ns, int inside) {
  for (long i = 1, until = now_ns() + 1000000000; now_ns() < until; i++) {
    CALL(0, Iprobe, 0, 800 + (inside && i % every == 0 ? long_ns : 0), WORLD, &flag, MPI_STATUS_IGNORE);
    keep_busy(800 + (!inside && i % every == 0 ? long_ns : 0));
  }
}

int main(int argc, char** argv) {
  int provided;
  CALL(0, Init_thread, NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
  CALL(0, Irecv, in, 1, MPI_INT, 0, 1, WORLD, &requests[0]);
  requests[1] = MPI_REQUEST_NULL;
  if (!strcmp(argv[1], "shapes")) shapes();
  if (!strcmp(argv[1], "successes")) successes();
  if (!strcmp(argv[1], "paced")) paced(atoi(argv[2]), atoi(argv[3]), !strcmp(argv[4], "inside"));
  if (!strcmp(argv[1], "stops")) {
    test(100003);
    write_tally();
    sleep(2);
    raise(SIGKILL);
  }
  if (!strcmp(argv[1], "spins")) {
    for (const long until = now_ns() + 2500000000; now_ns() < until;) test(100);
    raise(SIGKILL);
  }
  CALL(4, Send, out, 1, MPI_INT, 0, 1, WORLD);
  CALL(4, Wait, &requests[0], MPI_STATUS_IGNORE);
  return finish();
}
