#include "roctx/ranges.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <string>
#include <unordered_map>

#include "backend/names.h"
#include "base/allocation.h"
#include "base/fork_safe_mutex.h"

namespace rhpc::roctx {
namespace {

constexpr size_t kMaxOpenRanges = 16384;
constexpr size_t kMaxOpenTextBytes = 2 * kMaxTextBytes;

// Of the ranges that never closed, the trace has this many, with this much of each name.
constexpr size_t kMostDescribed = 256, kMostDescribedBytes = 1024;

struct StartedRanges {
  std::unordered_map<uint64_t, OpenRange> open;
  size_t text_bytes = 0;
};

StartedRanges& started() {
  static auto& ranges = *new StartedRanges();
  return ranges;
}

void NoteTooManyOpen() {
  Notice("open ranges", "too many ROCTx ranges are open at once; further ones are left out until some are closed");
}

std::string_view MarkerText(const char* text) {
  return text ? std::string_view(text, strnlen(text, kMaxTextBytes)) : std::string_view();
}

void PostInstant(Api::Value api, std::string_view text, const void* site) {
  if (ThreadLog* log = LogForMarkers()) {
    const Ticks now = Now();
    log->Post(MarkerEvent{now, now, site, nullptr, 0, api}, text);
  }
}

// With --selected-regions-ref-count, only the first resume and the pause that balances it count.
bool IsOutermostRegion(int change) {
  static const bool counted = IsOn("ROCPROF_SELECTED_REGIONS_REF_COUNT");
  static int regions = 0;
  const std::lock_guard lock(ForkSafeMutex<struct Regions>());
  regions = std::max(0, regions + change);
  return !counted || regions == (change > 0);
}

[[gnu::always_inline]] inline void AddRow(const MarkerEvent& event, Sink& sink, std::string_view text,
                                          bool unfinished) {
  CallRow row;
  row.start = sink.FromTicks(event.start);
  row.end = sink.FromTicks(event.end);
  row.thread = event.thread ? event.thread : sink.thread();
  row.api = event.api;
  row.name = event.kept ? sink.frame().Intern(*event.kept) : sink.frame().Intern(text);
  row.site = event.site ? sink.Site(event.site) : 0;
  row.unfinished = unfinished;
  sink.frame().Add(row);
}

Ticks forked_at = 0;

void CopyStarted(std::vector<OpenRange>& into) {
  for (const auto& [id, range] : started().open) {
    if (into.size() == kMostDescribed) return;
    into.push_back({range.event, range.text.substr(0, kMostDescribedBytes)});
  }
}

// The innermost comes first, as when they are popped.
void DescribeOpenRanges(Sink& sink) {
  std::vector<OpenRange> open;
  IfLockComesFree<RangeStack>([&] { RangeStack::CopyAll(open); });
  IfLockComesFree<StartedRanges>([&] { CopyStarted(open); });
  std::sort(open.begin(), open.end(), [](auto& one, auto& other) { return one.event.start > other.event.start; });
  for (auto& [event, text] : open) {
    event.end = sink.snapshot();
    // Those from before a fork are the parent's.
    const bool is_ours = event.start > forked_at && event.start <= event.end;
    if (is_ours && !WasPaused(event.start)) UnfinishedEvent{event}.Record(sink, text);
  }
}

void FollowOpenRanges() {
  static std::atomic<bool> followed{false};
  if (followed.load(std::memory_order_relaxed) || followed.exchange(true)) return;
  // Their first use must not be the collector's.
  ForkSafeMutex<RangeStack>(), ForkSafeMutex<StartedRanges>();
  pthread_atfork(nullptr, nullptr, [] { forked_at = Now(); });
  IfMemoryAllows([] { AddRangeHook(DescribeOpenRanges); });
}

}  // namespace

RangeStack* RangeStack::first_ = nullptr;

RangeStack::RangeStack() : thread_(static_cast<int>(syscall(SYS_gettid))) {
  FollowOpenRanges();
  const std::lock_guard lock(ForkSafeMutex<RangeStack>());
  if ((next_ = first_)) next_->previous_ = this;
  first_ = this;
}

RangeStack::~RangeStack() {
  while (Pop<UnfinishedEvent>() >= 0) continue;
  const std::lock_guard lock(ForkSafeMutex<RangeStack>());
  (previous_ ? previous_->next_ : first_) = next_;
  if (next_) next_->previous_ = previous_;
}

void RangeStack::CopyAll(std::vector<OpenRange>& into) {
  for (const RangeStack* stack = first_; stack; stack = stack->next_) stack->CopyOpen(into);
}

// The thread takes no lock to push or pop, so it may be rewriting a range. One whose start is the same before and
// after the copy, and which is open then, is whole.
__attribute__((no_sanitize("thread"))) void RangeStack::CopyOpen(std::vector<OpenRange>& into) const {
  const volatile size_t& depth = depth_;
  for (size_t level = 0; level < depth && into.size() < kMostDescribed; level++) {
    const volatile Range& range = ranges_[level];
    const Ticks start = range.start;
    OpenRange copy{{start, 0, range.site, range.kept, thread_, Api::kPushedRange}, {}};
    const size_t first = range.text_start, bytes = range.text_bytes;
    const size_t end = std::min(first + std::min(bytes, kMostDescribedBytes), texts_.capacity());
    const volatile char* texts = texts_.data();
    for (size_t at = first; at < end; at++) copy.text += char{texts[at]};
    if (level >= depth || range.start != start) return;
    into.push_back(std::move(copy));
  }
}

void NoteOutOfMemory() { Notice("range memory", "the process is out of memory, so some ROCTx ranges are left out"); }

void MarkerEvent::Record(Sink& sink, std::string_view text) const { AddRow(*this, sink, text, false); }
void UnfinishedEvent::Record(Sink& sink, std::string_view text) const { AddRow(*this, sink, text, true); }

int RangeStack::PushCopy(const char* name, const void* site) {
  // Frequent names are the likeliest to be picked, and names that never repeat cannot take much.
  constexpr size_t kKeepEvery = 64, kMostKept = 1024, kLongestKept = 256;
  const std::string_view text = MarkerText(name);
  if (unkept_ || depth_ >= kMaxOpenRanges || texts_.size() + text.size() > kMaxOpenTextBytes) {
    if (!unkept_) NoteTooManyOpen();
    return depth_ + unkept_++;
  }
  const auto grow = [&] {
    const std::lock_guard lock(ForkSafeMutex<RangeStack>());
    if (depth_ == ranges_.size()) ranges_.emplace_back();
    texts_.reserve(std::max(texts_.size() + text.size(), 2 * texts_.size()));
  };
  const bool has_room = depth_ < ranges_.size() && texts_.size() + text.size() <= texts_.capacity();
  if (!has_room && !IfMemoryAllows(grow)) {
    NoteOutOfMemory();
    return depth_ + unkept_++;
  }
  if (++copies_ % kKeepEvery == 0 && copies_ <= kKeepEvery * kMostKept && text.size() <= kLongestKept) {
    KnownAt(name) = KeepRangeName(text);
  }
  texts_.insert(texts_.end(), text.begin(), text.end());
  return Open(site, nullptr, text.size());
}

KeptText RangeStack::Innermost() {
  if (!depth_ || unkept_) return 0;
  Range& range = ranges_[depth_ - 1];
  if (!range.kept) range.kept = KeepRangeName(CopyOf(range));
  if (!range.kept && !CopyOf(range).empty()) {
    Notice("range names", "there are too many different range names; kernels under new ones are not given their name");
  }
  return reinterpret_cast<KeptText>(range.kept);
}

void StartRange(uint64_t id, const char* name, const void* site) {
  if (!LogForMarkers()) return;
  FollowOpenRanges();
  const std::string_view text = MarkerText(name);
  const auto thread = static_cast<int32_t>(syscall(SYS_gettid));
  std::unique_lock lock(ForkSafeMutex<StartedRanges>());
  if (started().open.size() >= kMaxOpenRanges || started().text_bytes > kMaxOpenTextBytes) {
    lock.unlock();
    return NoteTooManyOpen();
  }
  const bool kept = IfMemoryAllows([&] {
    OpenRange range{{Now(), 0, site, nullptr, thread, Api::kStartedRange}, std::string(text)};
    if (started().open.emplace(id, std::move(range)).second) started().text_bytes += text.size();
  });
  lock.unlock();
  if (!kept) NoteOutOfMemory();
}

void StopRange(uint64_t id) {
  ThreadLog* log = LogForMarkers();
  if (!log) return;
  std::unique_lock lock(ForkSafeMutex<StartedRanges>());
  const auto entry = started().open.extract(id);
  if (!entry) return;
  auto& [event, text] = entry.mapped();
  started().text_bytes -= text.size();
  lock.unlock();
  event.end = Now();
  log->Post(event, text);
}

void Mark(const char* text, const void* site) { PostInstant(Api::kMark, MarkerText(text), site); }

void Pause(const void* site) {
  PostInstant(Api::kMarkerControl, "roctxProfilerPause", site);
  if (IsOutermostRegion(-1)) SetPaused(true);
}

void Resume(const void* site) {
  if (IsOutermostRegion(1)) SetPaused(false);
  PostInstant(Api::kMarkerControl, "roctxProfilerResume", site);
}

}  // namespace rhpc::roctx
