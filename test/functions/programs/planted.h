// Rank 1 spends longer than its peers in two functions, and prints how long by its own clock.
#pragma once
#include <stdio.h>
#include <time.h>

enum { kSteps = 5, kSlowRank = 1 };
static const double kPreparingSeconds = 0.1, kRunningSeconds = 0.35, kBlockedSeconds = 0.2;

static inline double Now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

// A macro, so that the work is its user's own.
#define SPIN(seconds)                                      \
  for (const double end = Now() + (seconds); Now() < end;) \
    for (volatile int count = 0; count < 100000; count = count + 1)
