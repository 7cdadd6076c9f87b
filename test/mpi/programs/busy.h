#pragma once
#include <time.h>

static inline long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

// Returns how long it really took.
static inline long keep_busy(long ns) {
  const long start = now_ns();
  long passed;
  while ((passed = now_ns() - start) < ns) continue;
  return passed;
}
