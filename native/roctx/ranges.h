// The ranges that are open, and their rows when they close or the process ends.
#pragma once
#include <atomic>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "backend/host.h"
#include "recorder/recorder.h"

namespace rhpc::roctx {

struct MarkerEvent {
  Ticks start, end;
  const void* site;
  const Text* kept;  // if null, the text follows as the event's extra
  int32_t thread;    // 0 for the posting thread
  int32_t api;

  void Record(Sink& sink, std::string_view text) const;
};

// A range that the app never closed.
struct UnfinishedEvent : MarkerEvent {
  void Record(Sink& sink, std::string_view text) const;
};

struct OpenRange {
  MarkerEvent event;
  std::string text;
};

// The calling thread's log, or null if markers are not recorded.
inline ThreadLog* LogForMarkers() {
  static const bool on = IsOn("ROCPROF_MARKER_API_TRACE");
  return on ? ThreadLog::Current() : nullptr;
}

[[gnu::cold]] void NoteOutOfMemory();

// One thread's pushed ranges. A name that the program keeps passing from one address is kept for good, and then costs
// one comparison; any other is copied. Past its limits a range is counted and not kept, so that a program which never
// pops cannot use up memory.
class RangeStack {
 public:
  RangeStack();
  // A thread's ranges end with it.
  ~RangeStack();

  // Both return the range's level, from 0. Pop returns -1 if there is none.
  [[gnu::always_inline]] int Push(const char* name, const void* site) {
    const Text* known = KnownAt(name);
    if (!known || !name || depth_ == ranges_.size() || unkept_ || std::strcmp(known->value().c_str(), name) != 0) {
      return PushCopy(name, site);
    }
    return Open(site, known);
  }

  template <typename Event = MarkerEvent>
  [[gnu::always_inline]] int Pop() {
    if (unkept_) return depth_ + --unkept_;
    if (!depth_) return -1;
    const Range& range = ranges_[--depth_];
    if (ThreadLog* log = LogForMarkers()) {
      const Event event{MarkerEvent{range.start, Now(), range.site, range.kept, 0, Api::kPushedRange}};
      range.kept ? log->Post(event) : log->Post(event, CopyOf(range));
    }
    texts_.erase(texts_.begin() + range.text_start, texts_.end());
    return depth_;
  }

  KeptText Innermost();

  // For the collector, which must hold the lock under which a stack grows. The outermost comes first.
  static void CopyAll(std::vector<OpenRange>& into);

 private:
  struct Range {
    Ticks start;
    const void* site;
    const Text* kept;
    uint32_t text_start, text_bytes;
  };

  const Text*& KnownAt(const char* name) {
    return known_[reinterpret_cast<uintptr_t>(name) * 0x9E3779B97F4A7C15u >> (64 - kKnownBits)];
  }
  [[gnu::always_inline]] int Open(const void* site, const Text* kept, uint32_t text_bytes = 0) {
    const auto text_start = static_cast<uint32_t>(texts_.size() - text_bytes);
    ranges_[depth_] = {LogForMarkers() ? Now() : 0, site, kept, text_start, text_bytes};
    std::atomic_signal_fence(std::memory_order_release);
    return depth_++;
  }
  std::string_view CopyOf(const Range& range) const { return {texts_.data() + range.text_start, range.text_bytes}; }
  int PushCopy(const char* name, const void* site);
  void CopyOpen(std::vector<OpenRange>& into) const;

  static constexpr int kKnownBits = 8;
  std::vector<Range> ranges_;
  std::vector<char> texts_;
  size_t depth_ = 0, unkept_ = 0, copies_ = 0;
  const Text* known_[1 << kKnownBits] = {};

  const int thread_;
  RangeStack *next_ = nullptr, *previous_ = nullptr;
  static RangeStack* first_;
};

// Ranges that any thread may stop.
void StartRange(uint64_t id, const char* name, const void* site);
void StopRange(uint64_t id);

void Mark(const char* text, const void* site);
void Pause(const void* site);
void Resume(const void* site);

}  // namespace rhpc::roctx
