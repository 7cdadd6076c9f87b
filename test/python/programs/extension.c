// What a Python package has in C. The programs load it with ctypes.
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#include "rccl.h"

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

void compute(int ms) {
  for (const double end = now() + 1e-3 * ms; now() < end;) {
    for (volatile int i = 0; i < 10000; i++) continue;
  }
}

int call_back(int (*function)(int), int argument) { return function(argument) + 1; }

// A test tells the calls apart by their counts.
int reduce(int count) {
  static ncclComm_t communicator;
  static char data[1024];
  if (!communicator) ncclCommInitAll(&communicator, 1, NULL);
  return ncclAllReduce(data, data, count, ncclInt8, ncclSum, communicator, NULL) + 1;
}

// A recorded call that costs next to nothing.
void group(void) {
  ncclGroupStart();
  ncclGroupEnd();
}

// A framework's thread, which lasts, and works while its caller waits.
struct worker {
  sem_t asked, done;
  int count;
  int (*hook)(int);
};

static void* work(void* argument) {
  struct worker* worker = argument;
  for (;;) {
    sem_wait(&worker->asked);
    worker->hook(worker->count);
    sem_post(&worker->done);
  }
}

static struct worker workers[4];

void start_worker(int number, const char* name) {
  pthread_t thread;
  sem_init(&workers[number].asked, 0, 0);
  sem_init(&workers[number].done, 0, 0);
  pthread_create(&thread, NULL, work, &workers[number]);
  pthread_setname_np(thread, name);
}

void reduce_on_worker(int number, int count, int (*hook)(int)) {
  workers[number].count = count;
  workers[number].hook = hook ? hook : reduce;
  sem_post(&workers[number].asked);
  sem_wait(&workers[number].done);
}
