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

struct StartedRanges {
  struct Range {
    MarkerEvent event;
    std::string text;
  };

  std::unordered_map<uint64_t, Range> open;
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

}  // namespace

void NoteOutOfMemory() { Notice("range memory", "the process is out of memory, so some ROCTx ranges are left out"); }

void MarkerEvent::Record(Sink& sink, std::string_view text) const {
  CallRow row;
  row.start = sink.FromTicks(start);
  row.end = sink.FromTicks(end);
  row.thread = thread ? thread : sink.thread();
  row.api = api;
  row.name = kept ? sink.frame().Intern(*kept) : sink.frame().Intern(text);
  row.site = site ? sink.Site(site) : 0;
  sink.frame().Add(row);
}

int RangeStack::PushCopy(const char* name, const void* site) {
  // Frequent names are the likeliest to be picked, and names that never repeat cannot take much.
  constexpr size_t kKeepEvery = 64, kMostKept = 1024, kLongestKept = 256;
  const std::string_view text = MarkerText(name);
  if (unkept_ || depth_ >= kMaxOpenRanges || texts_.size() + text.size() > kMaxOpenTextBytes) {
    if (!unkept_) NoteTooManyOpen();
    return depth_ + unkept_++;
  }
  const auto grow = [&] {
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
  const int level = Open(site, nullptr);
  texts_.insert(texts_.end(), text.begin(), text.end());
  return level;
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
  const std::string_view text = MarkerText(name);
  const auto thread = static_cast<int32_t>(syscall(SYS_gettid));
  std::unique_lock lock(ForkSafeMutex<StartedRanges>());
  if (started().open.size() >= kMaxOpenRanges || started().text_bytes > kMaxOpenTextBytes) {
    lock.unlock();
    return NoteTooManyOpen();
  }
  const bool kept = IfMemoryAllows([&] {
    StartedRanges::Range range{{Now(), 0, site, nullptr, thread, Api::kStartedRange}, std::string(text)};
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
