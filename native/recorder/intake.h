// What the threads' logs share with the collector.
#pragma once
#include <atomic>

#include "recorder/bell.h"

namespace rhpc {

class ThreadLog;

struct Intake {
  // All rings together hold this much at most, besides each thread's first.
  static constexpr int64_t kGrowthBytes = 4 << 20;

  void WakeCollector() {
    has_work = true;
    work.Ring();
  }

  void Close() {
    closed = true;
    room.Ring();
    work.Ring();
  }

  Bell work, room;
  std::atomic<bool> has_work{false};
  std::atomic<bool> closed{false};
  std::atomic<ThreadLog*> new_logs{nullptr};
  std::atomic<int> logs_retired{0};  // and not yet freed
  std::atomic<int64_t> growth_left{kGrowthBytes};
  std::atomic<uint64_t> waited_ns{0};
  std::atomic<uint64_t> lost_events{0};
};

}  // namespace rhpc
