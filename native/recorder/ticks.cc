#include "recorder/ticks.h"

#include <algorithm>

#include "process/files.h"
#include "process/settings.h"
#include "recorder/keep_errno.h"

namespace rhpc {
namespace {

// The kernel keeps time by the counter only while it runs evenly and agrees on all cores.
#if defined(__x86_64__)
constexpr char kCounterSource[] = "tsc";
void FinishEarlierInstructions() { asm volatile("lfence" ::: "memory"); }
#elif defined(__aarch64__)
constexpr char kCounterSource[] = "arch_sys_counter";
void FinishEarlierInstructions() { asm volatile("isb" ::: "memory"); }
#else
constexpr char kCounterSource[] = "none";
void FinishEarlierInstructions() {}
#endif

Ticks ReadCounterInOrder() {
  FinishEarlierInstructions();
  const Ticks ticks = ticks::ReadCounter();
  FinishEarlierInstructions();
  return ticks;
}

Anchor ReadBothClocks(bool counter) {
  if (!counter) {
    const uint64_t now = BootNs();
    FinishEarlierInstructions();
    return {now, now};
  }
  // An interruption spoils a pair, so the tightest of a few counts.
  Anchor best{};
  Ticks tightest = UINT64_MAX;
  for (int attempt = 0; attempt < 3; attempt++) {
    const Ticks before = ReadCounterInOrder();
    const uint64_t boot_ns = BootNs();
    const Ticks width = ReadCounterInOrder() - before;
    if (width >= tightest) continue;
    tightest = width;
    best = {before + width / 2, boot_ns};
  }
  return best;
}

struct Choice {
  bool counter;
  Anchor first;
};

const Choice& Chosen() {
  static const Choice choice = [] {
    const KeepErrno keep_errno;
    const bool counter =
        ReadLine(SysfsPath("devices/system/clocksource/clocksource0/current_clocksource")) == kCounterSource;
    const Anchor first = ReadBothClocks(counter);
    ticks::counter_chosen = counter;
    return Choice{counter, first};
  }();
  return choice;
}

}  // namespace

std::atomic<bool> ticks::counter_chosen{false};

Ticks ticks::ReadSlowly() { return Chosen().counter ? ReadCounter() : BootNs(); }

Anchor ReadAnchor() { return ReadBothClocks(Chosen().counter); }

Anchor FirstAnchor() { return Chosen().first; }

const ClockMeasures& MeasureClock() {
  static const ClockMeasures measures = [] {
    constexpr int kReads = 128;
    Ticks least = UINT64_MAX;
    for (int attempt = 0; attempt < 4; attempt++) {
      const Ticks start = Now();
      for (int read = 1; read < kReads; read++) asm volatile("" : : "r"(Now()));
      least = std::min(least, Now() - start);
    }
    // A coarse clock may not have moved.
    const Anchor first = FirstAnchor(), now = ReadAnchor();
    const auto per_ns = __int128_t{kFinePerTick} * (now.ticks - first.ticks + 1) / (now.boot_ns - first.boot_ns + 1);
    return ClockMeasures{std::max<FineTicks>(1, per_ns), static_cast<FineTicks>(least) * kFinePerTick / kReads};
  }();
  return measures;
}

const char* ClockSourceName() { return Chosen().counter ? kCounterSource : "clock_gettime"; }

}  // namespace rhpc
