// Where an event puts its rows, on the collector's thread.
#pragma once
#include "format/frame.h"
#include "recorder/clock_map.h"
#include "recorder/sites.h"

namespace rhpc {

class Sink {
 public:
  Frame& frame() { return *frame_; }
  int64_t thread() const { return thread_; }  // of the event at hand

  // Row times count from the process's origin.
  int64_t FromTicks(Ticks ticks) { return clock_.FromTicks(ticks); }
  int64_t FromBootNs(uint64_t boot_ns) const { return clock_.FromBootNs(boot_ns); }

  // Where the rows of calls in progress end.
  Ticks snapshot() const { return snapshot_; }
  int64_t snapshot_ns() { return FromTicks(snapshot_); }

  // The text id, in this frame, of a return address.
  uint32_t Site(const void* return_address) { return frame_->Intern(sites_.Of(return_address)); }

  // For calls that were counted without an event each, which cost the app less.
  void NoteUntimedCalls(uint64_t count) { untimed_calls_ += count; }

 private:
  friend class Collector;
  explicit Sink(uint64_t origin_boot_ns) : clock_(origin_boot_ns, FirstAnchor()) {}

  Frame* frame_ = nullptr;
  int64_t thread_ = 0;
  Ticks snapshot_ = 0;
  uint64_t untimed_calls_ = 0;
  ClockMap clock_;
  Sites sites_;
};

// The hook adds further rows to each state frame, after those of the open calls. It runs on the collector.
void AddStateHook(void (*hook)(Sink& sink));

// The same for open ranges. But those that exit() ends go into the last frame of events, and count like any other.
void AddRangeHook(void (*hook)(Sink& sink));

// The hook puts the last touches to each frame of events. It runs on the collector.
void AddFrameHook(void (*hook)(Sink& sink));

}  // namespace rhpc
