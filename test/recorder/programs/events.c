// Steps that make events.
#include "steps.h"

static long each;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_alive;

static void* tick_together(void* unused) {
  ticks(each);
  pthread_barrier_wait(&all_alive);
  return unused;
}

static void* tick_alone(void* unused) {
  ticks(each);
  return unused;
}

// A processor can read its cycle counter while it still waits for a lock. A library's call is too long for that, but
// the probe's is empty.
static void await_earlier_instructions(void) {
#ifdef __x86_64__
  __asm__ volatile("lfence" ::: "memory");
#else
  __asm__ volatile("isb" ::: "memory");
#endif
}

// The bytes count up across the threads, so the rows show whether cause came before effect.
static void* tick_in_turn(void* unused) {
  static long turn;
  for (long i = 0; i < each; i++) {
    pthread_mutex_lock(&lock);
    await_earlier_instructions();
    PROBE(tick, turn++);
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

// As a GPU runtime's flush does, it waits for another thread to post more than a ring holds.
static void hand_over(void* unused) {
  (void)unused;
  static int done;
  if (!done++) in_threads(1, tick_alone);
}

static void name_of_length(long length) {
  char* text = malloc(length);
  for (long i = 0; i < length; i++) text[i] = 'a' + (i + length) % 26;
  PROBE(named, text, length);
  free(text);
}

static void name_steps(long count) {
  for (long i = 0; i < count; i++) {
    char text[32];
    PROBE(named, text, sprintf(text, "step %ld", i));
  }
}

static void name_at_random(long count) {
  for (long i = 0; i < count; i++) {
    char text[40];
    PROBE(named, text, sprintf(text, "%lx%lx%lx%lx", random(), random(), random(), random()));
  }
}

static void tick_between_stamps(void) {
  const long long before = boot_ns();
  PROBE(tick, 0);
  printf("%lld %lld\n", before, boot_ns());
}

static void burn(long milliseconds) {
  const clock_t start = clock();
  while ((clock() - start) * 1000 / CLOCKS_PER_SEC < milliseconds) continue;
}

static void print_peak_memory(void) {
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) {
    if (!strncmp(line, "VmHWM:", 6)) printf("%ld\n", atol(line + 6) * 1024);
  }
  fclose(status);
}

static int take_step(const char* step) {
  if (!strcmp(step, "each")) {
    each = number();
  } else if (!strcmp(step, "threads")) {
    const long count = number();
    pthread_barrier_init(&all_alive, NULL, count);
    in_threads(count, tick_together);
  } else if (!strcmp(step, "short-threads")) {
    for (long left = number(); left > 0; left--) in_threads(1, tick_alone);
  } else if (!strcmp(step, "turns")) {
    in_threads(number(), tick_in_turn);
  } else if (!strcmp(step, "hook")) {
    PROBE(flush_hook, hand_over);
  } else if (!strcmp(step, "name")) {
    name_of_length(number());
  } else if (!strcmp(step, "names")) {
    name_steps(number());
  } else if (!strcmp(step, "noise")) {
    name_at_random(number());
  } else if (!strcmp(step, "collective")) {
    const long communicator = number();
    PROBE(collective, communicator);
  } else if (!strcmp(step, "kernels")) {
    for (long agent = number(), i = 0; i < each; i++) PROBE(kernel, agent);
  } else if (!strcmp(step, "pause")) {
    PROBE(pause, number());
  } else if (!strcmp(step, "expect-rank")) {
    PROBE(expect_rank);
  } else if (!strcmp(step, "rank")) {
    const long rank = number();
    PROBE(set_rank, rank, number());
  } else if (!strcmp(step, "stamp")) {
    tick_between_stamps();
  } else if (!strcmp(step, "burn")) {
    burn(number());
  } else if (!strcmp(step, "peak")) {
    print_peak_memory();
  } else {
    return 0;
  }
  return 1;
}
