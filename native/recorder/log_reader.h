// The collector's end of one ThreadLog.
#pragma once
#include <string>
#include <vector>

#include "recorder/intake.h"
#include "recorder/thread_log.h"

namespace rhpc {

class LogReader {
 public:
  // Adds a reader for each log that was made since the last call.
  static void AdoptNewLogs(Intake& intake, std::vector<LogReader>& readers);

  // Makes what the thread has posted so far visible to Peek.
  void Snapshot() {
    retired_ = log_->retired_;
    written_ = log_->written_.load(std::memory_order_acquire);
  }

  // Moves to the next event of the snapshot, if there is one.
  bool Peek() {
    if (at_ == written_) return false;
    return __builtin_expect(type().form != Form::kFiller, true) || PassFillers();
  }

  Ticks start() const { return TimesAt(at_).start; }
  Ticks end() const { return TimesAt(at_).end; }
  int thread() const { return thread_; }

  // Lets the event add its rows, and leaves it behind. Returns how many events are now over: 0 or 1.
  size_t Take(Sink& sink, Ticks now);

  // The same for the plain events from here on, for as long as `wanted(start, end)`. This is where nearly all go.
  template <typename Wanted>
  [[gnu::always_inline]] size_t TakePlain(Sink& sink, Wanted wanted) {
    size_t taken = 0;
    char* at = at_;
    for (char* const written = written_; at != written; taken++) {
      const EventType& type = TypeAt(at);
      if (type.form != Form::kPlain || !wanted(TimesAt(at).start, TimesAt(at).end)) break;
      __builtin_prefetch(at + 1024);
      last_start_ = TimesAt(at).start;
      const char* const event = at + kHeaderBytes;
      at += kHeaderBytes + type.bytes;
      type.add_rows(event, sink, {});
    }
    at_ = at;
    return taken;
  }

  // Gives the room of the events taken back to the thread.
  void Release() { log_->read_.store(at_); }

  // Adds the rows of the calls that began before `taken_until` and are still in progress, outermost first.
  void DescribeOpenCalls(Ticks taken_until, Sink& sink) const;

  // Frees the log if its thread has ended and all is taken.
  bool FreeIfDone();

 private:
  explicit LogReader(ThreadLog& log)
      : log_(&log), ring_(log.first_ring()), at_(ring_.begin), written_(at_), thread_(log.thread_) {}

  using Form = EventType::Form;
  static constexpr size_t kHeaderBytes = sizeof(ThreadLog::EntryHeader);

  struct [[gnu::may_alias]] Times {
    Ticks start, end;
  };

  static const EventType& TypeAt(const char* entry) { return **reinterpret_cast<const ThreadLog::EntryHeader*>(entry); }
  static const Times& TimesAt(const char* entry) { return *reinterpret_cast<const Times*>(entry + kHeaderBytes); }
  const EventType& type() const { return TypeAt(at_); }
  bool PassFillers();
  void FollowMove();
  void TakeWithExtra(Sink& sink);
  bool TakeGrowing(Sink& sink, Ticks now);

  ThreadLog* log_;
  ThreadLog::Ring ring_;
  char* at_;
  char* written_;
  Ticks last_start_ = 0;
  int thread_;
  bool retired_ = false;
  std::string long_extra_;
  std::string grown_so_far_;
};

}  // namespace rhpc
