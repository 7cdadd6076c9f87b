// Steps that need much of something, or all that there is. It reaches the library through ROCTx, as a real app does.
#include "steps.h"
// steps.h goes first: it chooses the C library's features.
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/statvfs.h>

#include "roctx.h"

#ifdef THREAD_DATA
__thread char thread_data[THREAD_DATA];
#endif

static long each;
static pthread_barrier_t all_alive;

static void ranges(long count) {
  for (long i = 0; i < count; i++) {
    roctxRangePushA("range");
    roctxRangePop();
  }
}

// Each takes a path that allocates. The levels must be right whether or not the ranges are kept.
static void varied_ranges(long count) {
  static char name[20000];
  memset(name, 'x', sizeof name - 1);
  long levels = 0;
  for (long i = 0; i < count; i++) {
    levels += roctxRangePushA(name + i % 64);
    roctxRangeStartA(name + i % 64);
  }
  for (long i = 0; i < count; i++) levels += roctxRangePop();
  printf("levels %ld\n", levels);
}

static void* ranges_together(void* unused) {
  pthread_barrier_wait(&all_alive);
  ranges(each);
  pthread_barrier_wait(&all_alive);
  return unused;
}

static void use_up_memory(void) {
  for (size_t bytes = 1 << 30; bytes >= 4096; bytes /= 2) {
    while (mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) continue;
  }
  while (((void* (*volatile)(size_t))malloc)(16)) continue;
}

static void in_small_threads(long count, long stack_bytes, void (*once_all_run)(void)) {
  static pthread_t threads[4000];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, stack_bytes);
  pthread_barrier_init(&all_alive, NULL, count + 1);
  for (long i = 0; i < count; i++) {
    if (pthread_create(&threads[i], &small, ranges_together, NULL) != 0) exit(3);
  }
  if (once_all_run) once_all_run();
  for (int round = 0; round < 2; round++) pthread_barrier_wait(&all_alive);
  for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

// A number of /proc/self/status.
static void print_status(const char* key) {
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) {
    if (!strncmp(line, key, strlen(key))) printf("%ld\n", atol(line + strlen(key) + 1));
  }
  fclose(status);
}

static void write_result(const char* path, long bytes) {
  static char block[1000];
  const int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
  while (bytes > 0 && write(file, block, sizeof block) == sizeof block) bytes -= sizeof block;
  puts(bytes > 0 ? "no room" : "written");
  close(file);
}

// In the folder `disk`.
static long free_bytes(void) {
  struct statvfs disk;
  return statvfs("disk", &disk) == 0 ? disk.f_bavail * disk.f_frsize : 0;
}

static void await_free(long bytes) {
  for (int step = 0; step < 3000; step++, usleep(10000)) {
    if (free_bytes() > bytes) return;
  }
  puts("waited in vain");
}

// What a range takes in a trace depends on the machine's clock.
static void ranges_until_free(long bytes) {
  long count = 0;
  for (; count < 100000000 && free_bytes() > bytes; count += 10000) ranges(10000);
  printf("%ld\n", count);
}

static int take_memory_step(const char* step) {
  if (!strcmp(step, "allocate")) {
    printf("allocated: %d\n", ((void* (*volatile)(size_t))malloc)(number() << 20) != NULL);
  } else if (!strcmp(step, "use-up-memory")) {
    use_up_memory();
  } else if (!strcmp(step, "lock-memory")) {
    printf("locked: %d\n", mlockall(MCL_FUTURE));
  } else if (!strcmp(step, "threads")) {
    const long count = number();
    in_small_threads(count, number(), NULL);
  } else if (!strcmp(step, "threads-without-memory")) {
    in_small_threads(number(), 1 << 16, use_up_memory);
  } else {
    return 0;
  }
  return 1;
}

static int take_step(const char* step) {
  pthread_key_t key;
  if (!strcmp(step, "ranges")) {
    ranges(number());
  } else if (!strcmp(step, "varied-ranges")) {
    varied_ranges(number());
  } else if (!strcmp(step, "each")) {
    each = number();
  } else if (!strcmp(step, "status")) {
    print_status(word());
  } else if (!strcmp(step, "write")) {
    const char* path = word();
    write_result(path, number());
  } else if (!strcmp(step, "await-free")) {
    await_free(number());
  } else if (!strcmp(step, "ranges-until-free")) {
    ranges_until_free(number());
  } else if (!strcmp(step, "use-up-descriptors")) {
    while (open("/dev/null", O_RDONLY) >= 0) each++;
    printf("descriptors: %ld\n", each);
  } else if (!strcmp(step, "use-up-keys")) {
    while (pthread_key_create(&key, NULL) == 0) pthread_setspecific(key, &each);
  } else if (!strcmp(step, "keys")) {
    printf("first key is mine: %d\n", pthread_getspecific(0) == &each);
  } else if (!strcmp(step, "trap")) {
    fesetround(FE_UPWARD);
    feenableexcept(FE_ALL_EXCEPT);
  } else if (!strcmp(step, "flags")) {
    printf("flags %d, traps %d, rounding %d\n", fetestexcept(FE_ALL_EXCEPT), fegetexcept(), fegetround());
  } else if (!strcmp(step, "unshare")) {
    printf("unshare: %d\n", unshare(CLONE_NEWUSER) == 0 ? 0 : errno);
  } else if (!strcmp(step, "setns")) {
    printf("setns: %d\n", setns(open("/proc/self/ns/mnt", O_RDONLY), CLONE_NEWNS) == 0 ? 0 : errno);
  } else {
    return take_memory_step(step);
  }
  return 1;
}
