#include "recorder/journal.h"

#include <algorithm>

#include "process/text.h"
#include "recorder/info.h"

namespace rhpc {
namespace {

constexpr uint64_t kLeastSlotBytes = 4 << 10;

// The collector waits for the writer this long, and 1% of the run, in all.
constexpr int64_t kStallAllowanceNs = 500 * kMillisecond, kLongestStallNs = 100 * kMillisecond;

bool IsSummaryOnly() { return IsOn("ROCPROF_HPC_SUMMARY_ONLY"); }

// Where events must end for the slots to fit under the cap.
uint64_t EventsEnd() {
  constexpr char kVariable[] = "ROCPROF_HPC_MAX_TRACE_SIZE";
  auto cap = ParseSize(Setting(kVariable));
  if (!cap) {
    Notice("size cap", std::string(kVariable)
                           .append("=")
                           .append(Setting(kVariable))
                           .append(" is not a size such as 500M, so the default applies"));
    cap = ParseSize(DefaultSetting(kVariable));
  }
  return *cap == 0 ? UINT64_MAX : DetailUnder(*cap);
}

}  // namespace

Journal::Journal(Writer& writer)
    : writer_(writer),
      cap_end_(EventsEnd()),
      began_ns_(BootNs()),
      capped_(IsSummaryOnly()),
      tail_(/*keeps_events=*/!capped_) {
  if (capped_) NoteSummed("summary only", 0);
}

void Journal::AddEvents(Frame& frame, int64_t now_ns) {
  snapshot_.Absorb(frame);
  if (writer_.keeps_only_snapshot()) return frame.Clear();
  AppendNewStacks(now_ns);
  if (capped_) {
    tail_.Absorb(frame);
  } else if (DiskKeepsUp()) {
    AppendBacklog(now_ns);
    AppendEvents(frame, now_ns);
  } else {
    if (!was_slow_) NoteSummed("slow disk", events_until_ns_);
    was_slow_ = true;
    backlog_.AddAll(frame);
  }
  frame.Clear();
}

void Journal::AppendEvents(const Frame& frame, int64_t now_ns) {
  const DiskShare share = writer_.share();
  const uint64_t events_end = std::min(cap_end_, share.detail_bytes);
  if (frame.rows() == 0 && end_ <= events_end) return;
  if (!capped_) {
    std::string bytes;
    encoder_.EncodeTables(frame, FrameKind::kEvents, event_frames(), now_ns, bytes);
    if (end_ + bytes.size() <= events_end) {
      counts_[FrameKind::kEvents]++;
      const Table& calls = frame.table(CallRow::kTable);
      events_until_ns_ = calls.rows() ? frame.Get<CallRow>(calls.rows() - 1).end : now_ns;
      return Append(std::move(bytes));
    }
    capped_ = true;
    NoteSummed(events_end == cap_end_ ? "size cap" : share.reason, events_until_ns_);
  }
  tail_.Absorb(frame);
}

void Journal::AppendNewStacks(int64_t now_ns) {
  scratch_.Clear();
  if (!StackTree::OfProcess().CopyNew(stacks_written_, scratch_)) return;
  std::string bytes;
  EncodeTables(scratch_, FrameKind::kStacks, now_ns, bytes);
  Append(std::move(bytes));
}

void Journal::AppendBacklog(int64_t now_ns) {
  if (backlog_.empty()) return;
  scratch_.Clear();
  backlog_.CopyTo(scratch_);
  backlog_.Clear();
  AppendEvents(scratch_, now_ns);
}

// The first loss of detail gives the time, and the last the reason.
void Journal::NoteSummed(std::string_view reason, int64_t from_ns) {
  summed_from_ns_ = std::min(summed_from_ns_, from_ns);
  SetInfo("summed", JsonObject().Add("reason", reason).Add("from_ns", summed_from_ns_).json());
}

void Journal::AddInfo(const JsonObject& info, int64_t now_ns) {
  snapshot_.NoteNewInfo();
  std::string bytes;
  encoder_.EncodeInfo(info.json(), counts_[FrameKind::kInfo]++, now_ns, bytes);
  Append(std::move(bytes));
}

void Journal::AddState(const Frame& state, const JsonObject& changing_info, int64_t now_ns) {
  if (writer_.keeps_only_snapshot()) return;
  std::string bytes;
  if (capped_) {
    scratch_.Clear();
    tail_.CopyTo(scratch_);
    EncodeTables(scratch_, FrameKind::kTail, now_ns, bytes);
  }
  EncodeTables(state, FrameKind::kState, now_ns, bytes);
  if (!changing_info.empty()) encoder_.EncodeInfo(changing_info.json(), counts_[FrameKind::kInfo]++, now_ns, bytes);
  if (capped_) return FillSlot(std::move(bytes));
  Append(std::move(bytes));
}

void Journal::AddSnapshot(const JsonObject& introduction, const JsonObject& changing_info, const Frame& state,
                          int64_t now_ns) {
  const DiskShare share = writer_.share();
  const auto encode = [&](std::string_view reason) {
    return snapshot_.Encode(encoder_, introduction, changing_info, reason, state, share.most_bytes, now_ns);
  };
  if (writer_.is_staging()) writer_.PutStagedSnapshot(encode("snapshot"));
  if (!sparing_disk_ || writer_.keeps_only_snapshot()) writer_.PutSnapshot(encode(share.reason));
}

uint64_t Journal::unsummed_rows() const {
  return writer_.keeps_only_snapshot() ? snapshot_.unsummed_rows() : backlog_.unsummed_rows() + tail_.unsummed_rows();
}

void Journal::EncodeTables(const Frame& frame, FrameKind::Value kind, int64_t now_ns, std::string& out) {
  encoder_.EncodeTables(frame, kind, counts_[kind]++, now_ns, out);
}

void Journal::Append(std::string bytes) {
  const uint64_t offset = end_;
  end_ += bytes.size();
  writer_.Put(offset, std::move(bytes));
}

void Journal::FillSlot(std::string bytes) {
  const size_t needed = bytes.size() + kPaddingHeaderBytes;
  if (needed <= slot_bytes_) {
    PadTo(slot_bytes_, bytes);
    writer_.Put(slots_at_ + next_slot_ * slot_bytes_, std::move(bytes));
    next_slot_ ^= 1;
    return;
  }
  slots_at_ = end_;
  slot_bytes_ = (2 * needed / kLeastSlotBytes + 1) * kLeastSlotBytes;
  PadTo(slot_bytes_, bytes);
  PadTo(2 * slot_bytes_, bytes);
  Append(std::move(bytes));
  next_slot_ = 1;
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
