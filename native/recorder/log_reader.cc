#include "recorder/log_reader.h"

#include <algorithm>
#include <array>

namespace rhpc {

void LogReader::AdoptNewLogs(Intake& intake, std::vector<LogReader>& readers) {
  for (ThreadLog* log = intake.new_logs.exchange(nullptr); log; log = log->next_new_) {
    readers.push_back(LogReader(*log));
  }
}

bool LogReader::PassFillers() {
  while (at_ != written_) {
    if (type().form != Form::kFiller) return true;
    if (&type() == &ThreadLog::kTurn) {
      at_ = ring_.begin;
    } else if (&type() == &ThreadLog::kMove) {
      FollowMove();
    } else {
      at_ += kHeaderBytes + sizeof(uint64_t);
      long_extra_.append(at_, ThreadLog::kExtraPartBytes);
      at_ += ThreadLog::kExtraPartBytes;
    }
  }
  return false;
}

// The thread must learn of the move first: its next ring may lie where the old one did.
void LogReader::FollowMove() {
  const ThreadLog::Ring old = ring_;
  std::memcpy(&ring_, at_ + kHeaderBytes, sizeof ring_);
  at_ = ring_.begin;
  Release();
  log_->FreeRing(old);
}

size_t LogReader::Take(Sink& sink, Ticks now) {
  if (type().form == Form::kGrowing) return TakeGrowing(sink, now);
  if (type().form == Form::kPlain) return TakePlain(sink, [left = 1](Ticks, Ticks) mutable { return left-- > 0; });
  TakeWithExtra(sink);
  return 1;
}

void LogReader::TakeWithExtra(Sink& sink) {
  const EventType& taken = type();
  const char* const event = at_ + kHeaderBytes;
  last_start_ = start();
  at_ += kHeaderBytes + taken.bytes;
  const uint64_t bytes = *reinterpret_cast<const uint64_t*>(at_);
  const std::string_view last_part(at_ + sizeof bytes, (bytes - 1) % ThreadLog::kExtraPartBytes + 1);
  at_ += sizeof bytes + (last_part.size() + 7) / 8 * 8;
  if (bytes == last_part.size()) return taken.add_rows(event, sink, last_part);
  // Parts of an event that was lost may come before its own.
  std::string extra = std::move(long_extra_.append(last_part));
  long_extra_.clear();
  taken.add_rows(event, sink, std::string_view(extra).substr(extra.size() - bytes));
}

// One that is still the last stays in the ring, and the snapshot ends before it.
bool LogReader::TakeGrowing(Sink& sink, Ticks now) {
  const EventType& taken = type();
  char* const entry = at_;
  uint64_t event[ThreadLog::kMostEventBytes / 8];
  const auto* words = reinterpret_cast<const uint64_t*>(entry + kHeaderBytes);
  for (size_t i = 0; i < taken.bytes / 8; i++) event[i] = __atomic_load_n(words + i, __ATOMIC_RELAXED);
  at_ += kHeaderBytes + taken.bytes;
  const bool over = at_ != written_ || retired_;
  Times& times = *reinterpret_cast<Times*>(event);
  // What began earlier, as a range does, was posted when it ended.
  times.end = std::max(times.start, !Peek() ? now : start() >= times.start ? start() : end());
  taken.add_rows(event, sink, grown_so_far_);
  grown_so_far_.assign(reinterpret_cast<const char*>(event), over ? 0 : taken.bytes);
  if (over) return true;
  written_ = at_ = entry;
  log_->bookmark_.store(nullptr, std::memory_order_relaxed);
  return false;
}

// The thread may be rewriting a slot. Two equal copies, with the slot in use before, between and after, are of one
// call.
void LogReader::DescribeOpenCalls(Ticks taken_until, Sink& sink) const {
  using Words = std::array<uint64_t, ThreadLog::kMostOpenBytes / 8>;
  for (size_t depth = 0; depth < ThreadLog::kMostOpenCalls; depth++) {
    const ThreadLog::OpenSlot& slot = log_->slots_[depth];
    const EventType* type = slot.type;
    const auto copy = [&](Words& words) {
      for (size_t i = 0; i < words.size(); i++) words[i] = slot.words[i];
      return slot.type == type;
    };
    Words event, again;
    if (!type || !copy(event) || !copy(again) || event != again) return;
    Times& times = *reinterpret_cast<Times*>(event.data());
    if (times.start > taken_until || times.start == last_start_) return;
    times.end = taken_until;
    type->add_rows(event.data(), sink, {});
  }
}

bool LogReader::FreeIfDone() {
  if (!retired_ || at_ != written_) return false;
  log_->Destroy();
  return true;
}

}  // namespace rhpc
