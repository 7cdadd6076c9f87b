// The recording of one process: the collector's loop, and what other threads may ask of it.
#pragma once
#include "recorder/collector.h"
#include "recorder/ending.h"
#include "recorder/journal.h"
#include "recorder/stretches.h"
#include "recorder/watcher.h"
#include "recorder/writer.h"

namespace rhpc {

inline constexpr Patience kAtExit{10 * kSecond, 600 * kSecond};

class Session {
 public:
  explicit Session(uint64_t origin_boot_ns);
  void Start(uint64_t began_ns);

  int pid() const { return pid_; }
  Intake& intake() { return intake_; }
  Ending& ending() { return ending_; }

  // These four are safe in a signal handler. Flush and Finish wait for the disk, but not for ever.
  uint32_t AskForWrite();
  void Flush();
  void Finish(Patience patience);
  void Stop();

  // Removes the trace.
  void Discard();

  // Keeps the collector between two passes. False if it did not get there in time. Release it either way.
  bool HoldCollector();
  void ReleaseCollector() { holds_--; }

 private:
  void Run();
  void Pass();
  void TakeEventsUntil(uint64_t boot_ns, const std::function<bool()>& done);
  void Write(uint32_t ticket, bool last);
  void FinishFrame(bool ends_write);
  void Announce();
  JsonObject Introduction(const Identity& identity) const;
  bool IsInfoDue(int64_t now_ns, uint32_t ticket);
  JsonObject ChangingInfo();
  JsonObject EndingInfo() const;
  void WriteEnding();
  void WriteSnapshot();

  class Busy;

  const int pid_;
  const uint64_t origin_boot_ns_, origin_real_ns_;
  Intake intake_;
  Ending ending_;
  Writer writer_;
  Watcher watcher_;
  std::atomic<uint32_t> writes_asked_{0};
  std::atomic<bool> finishing_{false};
  std::atomic<int> holds_{0};
  std::atomic<bool> busy_{false};
  uint64_t start_cost_ns_ = 0;

  // The collector's own.
  StretchMeter stretches_;
  Journal journal_;
  Collector collector_;
  Frame state_;
  std::optional<int> announced_;  // the identity's version
  struct {
    int64_t at_ns = 0;
    uint32_t ticket = 0;
    uint64_t events = 0;
    std::string threads;
  } told_;
  bool ending_written_ = false;
};

}  // namespace rhpc
