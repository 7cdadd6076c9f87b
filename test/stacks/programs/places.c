// Spends time in known functions, and prints each step's nanoseconds. A step is a word and a number of milliseconds.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "forbid.h"
#include "roctx.h"

#define PLACE __attribute__((noinline, noclone))
// Keeps the call before it from becoming a jump.
#define STAY() __asm__ volatile("")

__attribute__((always_inline)) static inline long read_clock(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long now(void) { return read_clock(CLOCK_MONOTONIC); }

PLACE void spin(long ms) {
  for (const long end = now() + ms * 1000000; now() < end;) {
    for (volatile int i = 0; i < 20000; i++) continue;
  }
}

PLACE void rest(long ms) {
  const struct timespec time = {ms / 1000, ms % 1000 * 1000000};
  if (nanosleep(&time, NULL) != 0) exit(4);
}

PLACE void compute(long ms) {
  spin(ms);
  STAY();
}

PLACE void idle(long ms) {
  rest(ms);
  STAY();
}

// The time for which this thread has run or waited for a core.
static long runnable(void) {
  long ns = 0;
  FILE* file = fopen("/proc/thread-self/schedstat", "r");
  if (file && (fscanf(file, "%*d %ld", &ns) != 1 || fclose(file) != 0)) exit(7);
  return ns + read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static long blocked(void) { return now() - runnable(); }

// Each part is shorter than the sampler's period.
PLACE void alternate(long ms) {
  const long before = blocked();
  for (const long end = now() + ms * 1000000; now() < end;) {
    spin(2);
    rest(4);
  }
  printf("resting %ld\n", blocked() - before);
}

PLACE void descend(int depth, long ms) {
  depth ? descend(depth - 1, ms) : spin(ms);
  STAY();
}

PLACE void recurse(long ms) {
  descend(2000, ms);
  STAY();
}

// Larger than the kernel's copy of the stack.
PLACE void large_frame(long ms) {
  volatile char array[200000];
  array[ms % 2] = 0;
  spin(ms);
  array[0] = array[1];
}

PLACE void sized_frame(long ms) {
  volatile char array[ms];
  array[0] = 0;
  spin(ms / 2);
  rest(ms / 2);
  array[1] = array[0];
}

static long handler_ms;

PLACE void handler(int signal) {
  spin(handler_ms + 0 * signal);
  STAY();
}

PLACE void signalled(long ms) {
  handler_ms = ms;
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  STAY();
}

PLACE void* worker(void* ms) {
  const long start = now();
  spin((long)ms);
  printf("worker %ld\n", now() - start);
  return NULL;
}

PLACE void threaded(long ms) {
  pthread_t thread;
  pthread_create(&thread, NULL, worker, (void*)ms);
  pthread_join(thread, NULL);
  STAY();
}

// Prints the memory that counts against `ulimit -l` while they run.
PLACE void crowded(long ms) {
  pthread_t threads[40];
  for (int i = 0; i < 40; i++) pthread_create(&threads[i], NULL, (void* (*)(void*))spin, (void*)ms);
  rest(ms * 3 / 4);
  FILE* status = fopen("/proc/self/status", "r");
  for (char line[256]; fgets(line, sizeof line, status);) {
    if (!strncmp(line, "VmPin:", 6)) printf("pinned %ld\n", atol(line + 6));
  }
  for (int i = 0; i < 40; i++) pthread_join(threads[i], NULL);
}

PLACE void paused(long ms) {
  roctxProfilerPause(0);
  spin(ms);
  roctxProfilerResume(0);
  STAY();
}

#ifdef __x86_64__
// Counts down, with the stack pointer and the frame pointer both set to the second argument.
PLACE void generated(long ms) {
  static const char code[] =
      "\x48\x89\xe0\x48\x89\xe9\x48\x89\xf4\x48\x89\xf5\x48\xff\xcf\x75\xfb\x48\x89\xc4\x48\x89\xcd\xc3";
  static uintptr_t nonsense[8192];
  for (size_t i = 0; i < 8192; i++) nonsense[i] = i % 2 ? (uintptr_t)&nonsense[i / 2] : (uintptr_t)generated + i % 200;
  const uintptr_t stacks[] = {0, 1, -8, (uintptr_t)nonsense, (uintptr_t)code};
  for (long end = now() + ms * 1000000, round = 0; now() < end; round++) {
    void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    ((void (*)(long, uintptr_t))page)(3000000, stacks[round % 5]);
    munmap(page, 4096);
  }
}
#endif

PLACE void unloading(long ms) {
  for (const long end = now() + ms * 1000000; now() < end;) {
    void* library = dlopen(getenv("PLUG_IN"), RTLD_NOW);
    ((void (*)(long))dlsym(library, "spin"))(1);
    dlclose(library);
  }
}

PLACE void forking(long ms) {
  for (const long end = now() + ms * 1000000; now() < end;) {
    const pid_t child = fork();
    // It takes the loader's lock.
    if (child == 0) _exit(!dlopen("libm.so.6", RTLD_NOW));
    int status;
    if (waitpid(child, &status, 0) != child || status != 0) exit(5);
  }
}

PLACE void in_child(long ms) {
  fflush(stdout);
  if (fork() == 0) {
    roctxMarkA("child");
    compute(ms);
    exit(0);
  }
  wait(NULL);
}

static ucontext_t outside, inside;

PLACE void coroutine(long ms) {
  static char stack[64 << 10];
  getcontext(&inside);
  inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  inside.uc_link = &outside;
  makecontext(&inside, (void (*)(void))compute, 1, ms);
  swapcontext(&outside, &inside);
}

static void marks(long count) {
  while (count-- > 0) roctxMarkA("mark");
}

#define STEP(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*take)(long);
} steps[] = {
#ifdef __x86_64__
    STEP(generated),
#endif
    STEP(compute),     STEP(crowded),     STEP(idle),      STEP(alternate), STEP(recurse),
    STEP(large_frame), STEP(sized_frame), STEP(signalled), STEP(threaded),  STEP(paused),
    STEP(unloading),   STEP(forking),     STEP(in_child),  STEP(coroutine), STEP(marks)};

int main(int count, char** words) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (getenv("KILLING_CALL")) forbid("kill", getenv("KILLING_CALL"));
  roctxMarkA("start");
  for (int word = 1; word + 1 < count; word += 2) {
    size_t step = 0;
    while (strcmp(steps[step].name, words[word]) != 0) step++;
    const long start = now();
    steps[step].take(atol(words[word + 1]));
    printf("%s %ld\n", words[word], now() - start);
  }
  const long all_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  printf("other_threads %ld\n", all_ns - read_clock(CLOCK_THREAD_CPUTIME_ID));
}
