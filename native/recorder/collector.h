// Turns the events of all threads into rows, in order of their ends.
//
// A pass reads the clock, then looks how far each thread has written, and takes what ended before that reading. If one
// event caused another, the first was posted before the second ended. So a pass that takes the second sees the first,
// and a request that is posted on one thread is met before its completion on another.
#pragma once
#include <functional>
#include <vector>

#include "recorder/log_reader.h"
#include "recorder/sink.h"

namespace rhpc {

class Collector {
 public:
  // `on_full` must empty the frame.
  Collector(Intake& intake, uint64_t origin_boot_ns, std::function<void()> on_full);

  void TakeEvents();
  void TakeSamples();

  // Adds the calls that were in progress all through the last pass.
  void DescribeOpenCalls(Frame& state, bool exiting);

  void RefreshModules() { sink_.sites_.Refresh(); }

  // The caller must empty it.
  Frame& FinishFrame();

  int64_t now_ns() { return sink_.snapshot_ns(); }
  uint64_t events() const { return events_; }
  uint64_t untimed_calls() const { return sink_.untimed_calls_; }

 private:
  struct Next {
    Ticks end;
    LogReader* reader;
    bool operator<(const Next& other) const { return end > other.end; }
  };

  void Enqueue(LogReader& reader);
  void TakeRun(LogReader& reader, Ticks until);
  size_t TakeOne(LogReader& reader);
  void ReleaseRoom();

  Intake& intake_;
  std::function<void()> on_full_;
  Frame frame_;
  Sink sink_;
  std::vector<LogReader> readers_;
  std::vector<Next> earliest_first_;
  Ticks taken_until_ = 0, snapshot_at_ = 0;
  uint64_t events_ = 0;
};

}  // namespace rhpc
