// Rank 1 spends longer than its peers in two functions, and prints how long by its own clock.
#pragma once
#include <stdio.h>
#include <time.h>

enum { kSteps = 4, kSlowRank = 1 };
static const double kRunningSeconds = 0.3;

// The blocked function takes this much of the time that the running one took.
static const double kBlockedShare = 0.6;

static inline double SecondsOn(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

static inline double Now(void) { return SecondsOn(CLOCK_MONOTONIC); }
static inline double Used(void) { return SecondsOn(CLOCK_THREAD_CPUTIME_ID); }

// A fixed amount of work, which takes longer on a crowded machine. It is a macro so that the work is its user's own.
#define SPIN(seconds)                                        \
  for (const double end = Used() + (seconds); Used() < end;) \
    for (volatile int count = 0; count < 1000000; count = count + 1)
