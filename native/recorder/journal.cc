#include "recorder/journal.h"

#include <algorithm>
#include <utility>

#include "process/text.h"
#include "recorder/info.h"

namespace rhpc {
namespace {

// The collector waits for the writer this long, and 1% of the run, in all.
constexpr int64_t kStallAllowanceNs = 500 * kMillisecond, kLongestStallNs = 100 * kMillisecond;

std::optional<uint64_t> GivenLimit() {
  const std::string variable = "ROCPROF_HPC_MAX_TRACE_SIZE", text(Setting(variable));
  if (text.empty()) return std::nullopt;
  const auto limit = ParseSize(text);
  if (!limit) Notice("size cap", variable + "=" + text + " is not a size such as 500M, so the default applies");
  if (limit == 0u) return UINT64_MAX;
  if (limit && *limit < Layout::kLeastLimit) {
    Notice("size cap", variable + "=" + text + " is too small for a trace, so " +
                           std::to_string(Layout::kLeastLimit / 1000) + "K applies");
  }
  return limit;
}

}  // namespace

Journal::Journal(Writer& writer, int64_t origin_real_ns)
    : writer_(writer),
      given_limit_(GivenLimit()),
      layout_([&writer](uint64_t offset, std::string bytes) { writer.Put(offset, std::move(bytes)); }),
      thinner_(layout_, origin_real_ns, IsOn("ROCPROF_HPC_SUMMARY_ONLY")),
      began_ns_(BootNs()),
      backlog_(/*keeps_events=*/false, origin_real_ns),
      snapshot_(origin_real_ns) {}

void Journal::Introduce(const JsonObject& introduction, uint64_t traces, int64_t now_ns) {
  limit_ = given_limit_.value_or(DefaultTraceLimit(traces));
  FollowRoom();
  snapshot_.NoteNewInfo();
  layout_.AppendEssential(introduction, now_ns);
}

void Journal::AddEnding(const JsonObject& info, int64_t now_ns) { layout_.AppendEssential(info, now_ns); }

void Journal::FollowRoom() {
  const DiskShare share = writer_.share();
  thinner_.SetRoom(std::min(limit_, share.most_bytes), share.detail_bytes,
                   limit_ <= share.detail_bytes ? "size cap" : share.reason);
}

void Journal::AddEvents(Frame& frame, int64_t now_ns) {
  snapshot_.Absorb(frame);
  if (writer_.keeps_only_snapshot()) return frame.Clear();
  FollowRoom();
  AppendNewStacks(now_ns);
  if ((!thinner_.keeps_detail() && backlog_.empty()) || DiskKeepsUp()) {
    AppendBacklog();
    thinner_.AddEvents(frame, now_ns);
  } else {
    AddToBacklog(frame);
    backlog_until_ns_ = now_ns;
  }
  frame.Clear();
}

void Journal::AppendNewStacks(int64_t now_ns) {
  StackTree::Written written = stacks_written_;
  scratch_.Clear();
  if (!thinner_.WantsStacks(now_ns) || !StackTree::OfProcess().CopyNew(written, scratch_)) return;
  if (thinner_.AddStacks(scratch_, now_ns)) stacks_written_ = written;
}

void Journal::AddToBacklog(const Frame& frame) {
  backlog_.Absorb(frame);
  if (std::exchange(was_slow_, true) || thinner_.is_thinned()) return;
  thinner_.NoteLoss(thinner_.detail_until_ns());
  SetInfo("summed", JsonObject().Add("reason", "slow disk").Add("from_ns", thinner_.detail_until_ns()).json());
}

void Journal::AppendBacklog() {
  if (backlog_.empty()) return;
  scratch_.Clear();
  backlog_.CopyTo(scratch_);
  backlog_.Clear();
  thinner_.AddEvents(scratch_, backlog_until_ns_);
}

void Journal::AddInfo(const JsonObject& info, int64_t now_ns) {
  snapshot_.NoteNewInfo();
  if (layout_.Append(layout_.Encode(info, now_ns), FrameKind::kInfo) || writer_.keeps_only_snapshot()) return;
  if (limit_ > writer_.share().most_bytes) return;
  Notice("info", "--max-trace-size leaves no room for part of the process's description, such as its libraries");
}

void Journal::AddState(const Frame& state, const JsonObject& changing_info, int64_t now_ns) {
  if (!writer_.keeps_only_snapshot()) thinner_.AddState(state, changing_info, now_ns);
}

void Journal::AddSnapshot(const JsonObject& introduction, const JsonObject& changing_info, const Frame& state,
                          int64_t now_ns) {
  const DiskShare share = writer_.share();
  const auto encode = [&](std::string_view reason) {
    return snapshot_.Encode(layout_.encoder(), introduction, changing_info, reason, state, share.most_bytes, now_ns);
  };
  if (writer_.is_staging()) writer_.PutStagedSnapshot(encode("snapshot"));
  if (!sparing_disk_ || writer_.keeps_only_snapshot()) writer_.PutSnapshot(encode(share.reason));
}

uint64_t Journal::unsummed_rows() const {
  return writer_.keeps_only_snapshot() ? snapshot_.unsummed_rows()
                                       : backlog_.unsummed_rows() + thinner_.unsummed_rows();
}

void Journal::StopSparingDisk() {
  sparing_disk_ = false;
  thinner_.NoteEnding();
}

bool Journal::DiskKeepsUp() {
  if (!sparing_disk_ || writer_.AwaitRoom(0)) return true;
  const uint64_t start = BootNs();
  const int64_t allowed = kStallAllowanceNs + static_cast<int64_t>(start - began_ns_) / 100 - stalled_ns_;
  if (allowed < kLongestStallNs) return false;
  const bool room = writer_.AwaitRoom(kLongestStallNs);
  stalled_ns_ += BootNs() - start;
  return room;
}

}  // namespace rhpc
