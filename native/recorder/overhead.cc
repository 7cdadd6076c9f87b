#include "recorder/overhead.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "recorder/own_threads.h"
#include "recorder/ticks.h"

namespace rhpc {
namespace {

// On the app's thread, in clock reads, which is the one cost that can be measured on the spot.
constexpr double kReadsForEvent = 3.3, kReadsForUntimedCall = 0.6;

// Our threads keep the CPUs that the process had when they started, wherever the app pins its own later.
bool SharesOnlyCpuWithApp() {
  cpu_set_t own[8], main_thread[8];
  return sched_getaffinity(0, sizeof own, own) == 0 && CPU_COUNT_S(sizeof own, own) == 1 &&
         sched_getaffinity(getpid(), sizeof main_thread, main_thread) == 0 && CPU_EQUAL_S(sizeof own, own, main_thread);
}

}  // namespace

// On a shared CPU, the waiting for room is the time in which our threads run.
uint64_t EstimateOverheadNs(const Effort& effort) {
  const ClockMeasures& clock = MeasureClock();
  const double reads = effort.events * kReadsForEvent + effort.untimed_calls * kReadsForUntimedCall;
  const uint64_t background_ns = SharesOnlyCpuWithApp() ? OwnThreadsCpuNs() : 0;
  return effort.start_ns + reads * clock.per_read / clock.per_ns + std::max(background_ns, effort.waited_ns);
}

}  // namespace rhpc
