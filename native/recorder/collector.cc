#include "recorder/collector.h"

#include <algorithm>

#include "recorder/pauses.h"
#include "recorder/sampling.h"

namespace rhpc {

namespace {

class Hooks {
 public:
  void Add(void (*call)(Sink&)) {
    auto* hook = new Hook{call, first_};
    while (!first_.compare_exchange_weak(hook->next, hook)) continue;
  }

  void Run(Sink& sink) const {
    for (const Hook* hook = first_; hook; hook = hook->next) hook->call(sink);
  }

 private:
  struct Hook {
    void (*call)(Sink&);
    Hook* next;
  };
  std::atomic<Hook*> first_{nullptr};
};

Hooks state_hooks, range_hooks, frame_hooks;

}  // namespace

void AddStateHook(void (*call)(Sink&)) { state_hooks.Add(call); }
void AddRangeHook(void (*call)(Sink&)) { range_hooks.Add(call); }
void AddFrameHook(void (*call)(Sink&)) { frame_hooks.Add(call); }

Collector::Collector(Intake& intake, uint64_t origin_boot_ns, std::function<void()> on_full)
    : intake_(intake), on_full_(std::move(on_full)), sink_(origin_boot_ns) {
  sink_.frame_ = &frame_;
}

void Collector::TakeEvents() {
  const Anchor anchor = ReadAnchor();
  sink_.clock_.Extend(anchor);
  sink_.snapshot_ = taken_until_ = anchor.ticks;
  LogReader::AdoptNewLogs(intake_, readers_);
  for (LogReader& reader : readers_) reader.Snapshot();
  snapshot_at_ = ReadAnchor().ticks;
  for (LogReader& reader : readers_) Enqueue(reader);
  while (!earliest_first_.empty()) {
    std::pop_heap(earliest_first_.begin(), earliest_first_.end());
    LogReader& reader = *earliest_first_.back().reader;
    earliest_first_.pop_back();
    TakeRun(reader, earliest_first_.empty() ? taken_until_ : earliest_first_.front().end);
    Enqueue(reader);
  }
  ReleaseRoom();
  const auto done = [](LogReader& reader) { return reader.FreeIfDone(); };
  readers_.erase(std::remove_if(readers_.begin(), readers_.end(), done), readers_.end());
}

void Collector::TakeSamples() { AddSamples(sink_); }

void Collector::Enqueue(LogReader& reader) {
  if (!reader.Peek()) return;
  const Ticks end = reader.end();
  if (end > taken_until_ && end <= snapshot_at_) {
    intake_.has_work = true;
    return;
  }
  // An end that lies in the future is wrong, and must not hold up the ring.
  earliest_first_.push_back({std::min(end, taken_until_), &reader});
  std::push_heap(earliest_first_.begin(), earliest_first_.end());
}

void Collector::TakeRun(LogReader& reader, Ticks until) {
  sink_.thread_ = reader.thread();
  const auto is_due = [&](Ticks start, Ticks end) { return end <= until && !MayBePaused(start) && !frame_.full(); };
  do {
    const size_t taken = reader.TakePlain(sink_, is_due);
    events_ += taken ? taken : TakeOne(reader);
    if (frame_.full()) {
      ReleaseRoom();
      on_full_();
    }
  } while (reader.Peek() && reader.end() <= until);
}

size_t Collector::TakeOne(LogReader& reader) {
  if (!WasPaused(reader.start())) return reader.Take(sink_, taken_until_);
  Table &calls = frame_.table(CallRow::kTable), &messages = frame_.table(MessageRow::kTable),
        &collectives = frame_.table(CollectiveRow::kTable), &accesses = frame_.table(AccessRow::kTable);
  const size_t call_rows = calls.rows(), message_rows = messages.rows(), collective_rows = collectives.rows(),
               access_rows = accesses.rows();
  const size_t taken = reader.Take(sink_, taken_until_);
  calls.Truncate(call_rows);
  messages.Truncate(message_rows);
  collectives.Truncate(collective_rows);
  accesses.Truncate(access_rows);
  return taken;
}

void Collector::ReleaseRoom() {
  for (LogReader& reader : readers_) reader.Release();
  intake_.room.Ring();
}

Frame& Collector::FinishFrame() {
  frame_hooks.Run(sink_);
  return frame_;
}

void Collector::DescribeOpenCalls(Frame& state, bool exiting) {
  sink_.frame_ = exiting ? &frame_ : &state;
  range_hooks.Run(sink_);
  sink_.frame_ = &state;
  for (const LogReader& reader : readers_) {
    sink_.thread_ = reader.thread();
    reader.DescribeOpenCalls(taken_until_, sink_);
  }
  state_hooks.Run(sink_);
  AddLatestStacks(sink_);
  sink_.frame_ = &frame_;
}

}  // namespace rhpc
