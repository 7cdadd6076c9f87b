// ROCTx programs, chosen by name. Each prints what the library told it.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "roctx.h"

#pragma weak roctxProfilerPause
#pragma weak roctxProfilerResume

static void* Stop(void* id) {
  roctxRangePushA("other thread");
  roctxRangeStop(*(uint64_t*)id);
  roctxRangePop();
  return NULL;
}

static void Ranges(void) {
  char text[16] = "outer";
  printf("%d ", roctxRangePushA(text));
  strcpy(text, "inner");
  printf("%d ", roctxRangePushA(text));
  strcpy(text, "changed");
  usleep(20000);
  roctxMarkA("</script> \"é\"");
  uint64_t id = roctxRangeStartA("started");
  for (int i = 0; i < 3; i++) printf("%d ", roctxRangePop());
  pthread_t thread;
  pthread_create(&thread, NULL, Stop, &id);
  pthread_join(thread, NULL);
  roctxRangeStop(id + 1);
  roctxMarkA(NULL);
}

static void Regions(void) {
  roctxMarkA("a");
  roctxProfilerResume(0);
  roctxProfilerResume(0);
  roctxMarkA("b");
  roctxProfilerPause(0);
  roctxMarkA("c");
  roctxProfilerPause(0);
  roctxMarkA("d");
  roctxProfilerResume(0);
  roctxMarkA("e");
}

static void Deep(void) {
  int level = 0;
  for (int i = 0; i < 20000; i++) level = roctxRangePushA("deep");
  printf("%d ", level);
  while (roctxRangePop() > 0) continue;
  roctxRangePushA("after");
  roctxRangePop();
}

// One buffer holds a name for a long time, and then others.
static void Reused(void) {
  char text[16];
  for (int i = 0; i < 300; i++) {
    sprintf(text, "name %d", i < 200 ? 0 : i);
    roctxRangePushA(text);
    roctxRangePushA("inner");
    roctxRangePop();
    roctxRangePop();
  }
}

static void* StartAndStop(void* unused) {
  for (;;) roctxRangeStop(roctxRangeStartA("busy"));
}

// A child that inherited a lock would be ended by its alarm.
static void Forks(void) {
  pthread_t thread;
  roctxProfilerPause(0);
  pthread_create(&thread, NULL, StartAndStop, NULL);
  int failures = 0, status;
  for (int i = 0; i < 20; i++) {
    if (fork() == 0) alarm(10), roctxRangeStop(roctxRangeStartA("child")), _exit(0);
    failures += wait(&status) < 0 || status != 0;
  }
  printf("%d ", failures);
}

static void* LeaveOpen(void* stay) {
  roctxRangePushA(stay ? "thread that stays" : "thread that ends");
  if (stay) pthread_barrier_wait(stay);
  while (stay) pause();
  return NULL;
}

static void Unclosed(int hangs) {
  static pthread_barrier_t pushed;
  pthread_t thread;
  pthread_barrier_init(&pushed, NULL, 2);
  roctxRangePushA("main");
  roctxRangeStartA("started");
  pthread_create(&thread, NULL, LeaveOpen, NULL);
  pthread_join(thread, NULL);
  pthread_create(&thread, NULL, LeaveOpen, &pushed);
  pthread_barrier_wait(&pushed);
  roctxRangePushA("closed");
  roctxRangePop();
  roctxRangePushA("solve");
  if (fork() == 0) roctxMarkA("child"), _exit(0);
  wait(NULL);
  while (hangs) pause();
}

int main(int count, char** arguments) {
  if (strcmp(arguments[1], "ranges") == 0) Ranges();
  if (strcmp(arguments[1], "regions") == 0) Regions();
  if (strcmp(arguments[1], "deep") == 0) Deep();
  if (strcmp(arguments[1], "reused") == 0) Reused();
  if (strcmp(arguments[1], "forks") == 0) Forks();
  if (strcmp(arguments[1], "unclosed") == 0) Unclosed(count > 2);
  printf("%ld\n", standInRoctxCalls());
}
