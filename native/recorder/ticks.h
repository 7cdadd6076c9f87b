// The clock of the hot path.
#pragma once
#include <atomic>
#include <cstdint>

namespace rhpc {

// A reading of the cycle counter where that is trustworthy, else of CLOCK_BOOTTIME.
using Ticks = uint64_t;

namespace ticks {

[[gnu::visibility("hidden")]] extern std::atomic<bool> counter_chosen;

inline Ticks ReadCounter() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  Ticks count;
  asm volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
#else
  return 0;
#endif
}

// Chooses the clock on its first call.
[[gnu::cold]] Ticks ReadSlowly();

}  // namespace ticks

inline Ticks Now() {
  if (__builtin_expect(ticks::counter_chosen.load(std::memory_order_relaxed), true)) return ticks::ReadCounter();
  return ticks::ReadSlowly();
}

// One moment on both clocks. No later load is carried out before it is read.
struct Anchor {
  Ticks ticks;
  uint64_t boot_ns;
};
Anchor ReadAnchor();

// Read before Now() first returned.
Anchor FirstAnchor();

const char* ClockSourceName();

// Ticks with a binary fraction. The app's threads use no floating point, which could trap or leave a flag set.
using FineTicks = int64_t;
inline constexpr FineTicks kFinePerTick = 1 << 16;

// Rough, and measured at the first call.
struct ClockMeasures {
  FineTicks per_ns;
  FineTicks per_read;  // what one Now() takes
};
const ClockMeasures& MeasureClock();

}  // namespace rhpc
