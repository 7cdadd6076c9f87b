#include "recorder/thinner.h"

#include <algorithm>

#include "recorder/rows.h"

namespace rhpc {
namespace {

constexpr uint64_t kMostTraceBytes = 256'000'000, kJobBytes = 16'000'000'000, kLeastTraceBytes = 8'000'000;
constexpr uint64_t kMostSummaryBytes = 2'000'000;

// A shorter window may miss those of ranks whose clocks differ, so up to three in four are left out for its sake.
constexpr int64_t kGoodWindowNs = 1'000'000'000;
constexpr int kMostLevelForLength = 2, kMostLevel = 5;

constexpr size_t kMostIdleEvents = 8, kMostHeldBytes = 3 << 10, kMostHeldRows = 4096;
constexpr int64_t kIdleAfterNs = 3'000'000'000;

constexpr int kMostCuts = 3;

// A GPU's work and the samples of stacks may be told as late as the next write.
bool MayBeToldLate(size_t table) {
  return table == KernelRow::kTable || table == MemoryRow::kTable || table == CounterRow::kTable ||
         table == StackSampleRow::kTable;
}

size_t EventsIn(const Frame& frame) {
  size_t rows = frame.rows();
  for (const size_t table : {SampleRow::kTable, StackSampleRow::kTable, StretchRow::kTable})
    rows -= frame.table(table).rows();
  for (const size_t table : kTablesOfCalls) rows -= frame.table(table).rows();
  return rows;
}

// A frame that filled up has only some of the events until now.
int64_t ReachOf(const Frame& frame, int64_t now_ns) {
  if (!frame.full()) return now_ns;
  int64_t reach_ns = 0;
  for (size_t table = 0; table < kTableCount; table++) {
    if (const int64_t* ends = EndsOf(frame, table)) reach_ns = std::max(reach_ns, ends[frame.table(table).rows() - 1]);
  }
  return std::min(reach_ns, now_ns);
}

// The time by which that share of the rows had ended.
int64_t EndOfShare(const Frame& frame, double share) {
  std::vector<int64_t> all;
  for (size_t table = 0; table < kTableCount; table++) {
    if (const int64_t* ends = EndsOf(frame, table)) all.insert(all.end(), ends, ends + frame.table(table).rows());
  }
  const size_t count = all.size() * share;
  if (count == 0) return INT64_MIN;
  std::nth_element(all.begin(), all.begin() + count - 1, all.end());
  return all[count - 1];
}

}  // namespace

uint64_t DefaultTraceLimit(uint64_t traces) {
  return std::clamp(kJobBytes / traces, kLeastTraceBytes, kMostTraceBytes);
}

Thinner::Thinner(Layout& layout, int64_t origin_real_ns, bool summary_only)
    : layout_(layout),
      windows_(origin_real_ns),
      summary_only_(summary_only),
      open_(!summary_only),
      tail_(/*keeps_events=*/!summary_only, origin_real_ns),
      stillness_(/*keeps_events=*/false, origin_real_ns) {
  if (summary_only) thinned_from_ns_ = 0, next_line_ns_ = windows_.After(Windows::kLeastPeriodNs);
}

void Thinner::SetRoom(uint64_t most_bytes, uint64_t detail_bytes, const char* reason) {
  layout_.SetLimit(summary_only_ ? std::min(most_bytes, kMostSummaryBytes) : most_bytes);
  detail_bytes_ = detail_bytes;
  room_reason_ = reason;
}

uint64_t Thinner::bytes_left() const {
  return std::min(layout_.free_bytes(), detail_bytes_ - std::min(detail_bytes_, layout_.size()));
}

uint64_t Thinner::window_room() const {
  const uint64_t left = bytes_left();
  if (!thinned_from_ns_) return (left - std::min(left, layout_.size())) / 2;
  return std::min(left, allowed_bytes_ - std::min(allowed_bytes_, window_bytes_));
}

void Thinner::AddEvents(const Frame& frame, int64_t now_ns) {
  const int64_t until_ns = reach_ns_ = std::max(reach_ns_, ReachOf(frame, now_ns));
  const size_t events = EventsIn(frame);
  if (events > 0) event_at_ns_ = now_ns;
  if (events > kMostIdleEvents) busy_at_ns_ = now_ns;
  idle_ = now_ns - busy_at_ns_ > kIdleAfterNs && !ending_;
  Span rest;
  while (next_line_ns_ < until_ns) {
    const int64_t line_ns = next_line_ns_;
    Take(frame, {rest.from_ns, line_ns}, line_ns);
    PassLine(line_ns);
    rest.from_ns = line_ns;
  }
  Take(frame, rest, until_ns);
}

// It holds until the next call.
const Frame& Thinner::Part(const Frame& frame, Span span) {
  if (span.from_ns == INT64_MIN && span.to_ns == INT64_MAX) return frame;
  scratch_.Clear();
  CopyRows(frame, ChooseByEnd(frame, [&](size_t, int64_t end) { return end > span.from_ns && end <= span.to_ns; }),
           scratch_);
  return scratch_;
}

void Thinner::Take(const Frame& frame, Span span, int64_t until_ns) {
  if (!idle_ || draft_bytes_ > kMostHeldBytes || held_.rows() > kMostHeldRows) AppendHeld();
  if (!open_) return Sum(frame, span);
  if (!idle_) return Keep(frame, span, until_ns);
  Hold(Part(frame, span), until_ns);
}

// Of a process that makes no event at all, only the samples outside calls are worth a row each.
void Thinner::Hold(const Frame& frame, int64_t until_ns) {
  held_until_ns_ = until_ns;
  if (until_ns - event_at_ns_ <= kIdleAfterNs) {
    HoldStillness();
    return CopyAllRows(frame, held_);
  }
  Frame rest;
  CopyRows(frame, ChooseByEnd(frame, [](size_t table, int64_t) { return table != StackSampleRow::kTable; }), rest);
  for (size_t index = 0; index < frame.table(StackSampleRow::kTable).rows(); index++) {
    auto row = frame.Get<StackSampleRow>(index);
    const bool in_call = row.flags & SampleFlag::kInCall;
    if (in_call) row.offset = 0;
    (in_call ? rest : held_).Add(row);
  }
  stillness_.Absorb(rest);
}

void Thinner::HoldStillness() {
  if (stillness_.empty()) return;
  stillness_.CopyTo(held_);
  stillness_.Clear();
}

void Thinner::AppendHeld() {
  HoldStillness();
  if (held_.rows()) Keep(held_, {}, held_until_ns_);
  held_.Clear();
  draft_bytes_ = 0;
}

// If the window has no room for them all, it takes the earliest, and closes.
void Thinner::Keep(const Frame& frame, Span span, int64_t until_ns) {
  Span kept = span;
  for (int cuts = 0;; cuts++) {
    const Frame& part = Part(frame, kept);
    const int64_t part_until_ns = std::min(until_ns, kept.to_ns);
    std::string bytes = part.rows() ? layout_.Encode(part, FrameKind::kEvents, part_until_ns) : "";
    const double share = 0.9 * window_room() / std::max<size_t>(bytes.size(), 1);
    if (bytes.size() <= window_room() && AppendDetail(std::move(bytes), part_until_ns)) {
      if (cuts == 0) return;
      break;
    }
    kept.to_ns = cuts < kMostCuts ? EndOfShare(part, share) : INT64_MIN;
    if (kept.to_ns > detail_until_ns_) continue;
    kept.to_ns = span.from_ns;
    break;
  }
  CloseWindow();
  if (kept.to_ns < span.to_ns) tail_.Absorb(Part(frame, {kept.to_ns, span.to_ns}));
}

bool Thinner::AppendDetail(std::string bytes, int64_t until_ns) {
  const size_t size = bytes.size();
  if (size && !layout_.Append(std::move(bytes), FrameKind::kEvents)) return false;
  window_bytes_ += size;
  detail_until_ns_ = std::max(detail_until_ns_, until_ns);
  return true;
}

void Thinner::CloseWindow() {
  open_ = false;
  takes_late_rows_ = true;
  const bool lasted = detail_until_ns_ > opened_ns_;
  if (lasted) bytes_per_ns_ = static_cast<double>(window_bytes_) / (detail_until_ns_ - opened_ns_);
  if (thinned_from_ns_) {
    if (lasted) kept_.emplace_back(opened_ns_, detail_until_ns_);
    return;
  }
  thinned_from_ns_ = detail_until_ns_;
  reason_ = room_reason_;
  next_line_ns_ = windows_.After(reach_ns_);
}

// No draft has been written since the window closed, so a further frame of events outdates none.
void Thinner::Sum(const Frame& frame, Span span) {
  if (!takes_late_rows_) return tail_.Absorb(Part(frame, span));
  const auto choose = [&](bool late) {
    return ChooseByEnd(frame, [&](size_t table, int64_t end) {
      return end > span.from_ns && end <= span.to_ns && late == (MayBeToldLate(table) && end <= detail_until_ns_);
    });
  };
  size_t late_rows = 0;
  for (size_t table = 0; table < kTableCount; table++) late_rows += MayBeToldLate(table) * frame.table(table).rows();
  scratch_.Clear();
  if (late_rows) CopyRows(frame, choose(true), scratch_);
  std::string bytes = scratch_.rows() ? layout_.Encode(scratch_, FrameKind::kEvents, detail_until_ns_) : "";
  if (bytes.empty() || bytes.size() > bytes_left() / 8 || !AppendDetail(std::move(bytes), detail_until_ns_)) {
    return tail_.Absorb(Part(frame, span));
  }
  scratch_.Clear();
  CopyRows(frame, choose(false), scratch_);
  tail_.Absorb(scratch_);
}

// A window that is still open goes on. Otherwise the tail is appended if it is small or a window opens.
void Thinner::PassLine(int64_t line_ns) {
  next_line_ns_ = windows_.After(line_ns);
  AppendHeld();
  if (open_) {
    if (windows_.IsLine(line_ns, LevelFor(0, line_ns))) {
      allowed_bytes_ = window_bytes_ + windows_.Allowance(bytes_left(), line_ns, LevelFor(0, line_ns));
    }
    return;
  }
  scratch_.Clear();
  tail_.CopyTo(scratch_);
  std::string tail = tail_.empty() ? "" : layout_.Encode(scratch_, FrameKind::kEvents, line_ns);
  const int level = LevelFor(tail.size(), line_ns);
  const bool is_due = level <= kMostLevel && windows_.IsLine(line_ns, level);
  if (!is_due && 4 * tail.size() > windows_.Allowance(bytes_left(), line_ns)) return;
  const uint64_t allowance = windows_.Allowance(bytes_left(), line_ns, level), tail_bytes = tail.size();
  if (tail_bytes && !layout_.Append(std::move(tail), FrameKind::kEvents)) return;
  tail_.Clear();
  takes_late_rows_ = false;
  if (!is_due || summary_only_) return;
  open_ = true;
  opened_ns_ = detail_until_ns_ = line_ns;
  window_bytes_ = 0;
  allowed_bytes_ = allowance - tail_bytes;
}

// The lowest at which a window pays for the tail before it, and is long enough.
int Thinner::LevelFor(uint64_t tail_bytes, int64_t line_ns) const {
  int level = 0;
  for (; level <= kMostLevel; level++) {
    const uint64_t allowance = windows_.Allowance(bytes_left(), line_ns, level);
    const uint64_t wanted = level < kMostLevelForLength ? bytes_per_ns_ * kGoodWindowNs : 0;
    if (allowance >= tail_bytes + (summary_only_ ? 0 : std::max(tail_bytes, wanted))) break;
  }
  return level;
}

void Thinner::AddState(const Frame& state, const JsonObject& changing_info, int64_t now_ns) {
  if (!overwrites_state() && AppendState(state, changing_info, now_ns)) return;
  if (!overwrites_state()) CloseWindow();
  takes_late_rows_ = false;
  if (FillSlot(&state, changing_info, now_ns)) return;
  AppendHeld();
  takes_late_rows_ = false;
  do {
    if (FillSlot(&state, changing_info, now_ns)) return;
  } while (!open_ && tail_.Shrink());
  if (thinned_from_ns_ || !AppendState(state, changing_info, now_ns)) FillSlot(nullptr, {}, now_ns);
}

bool Thinner::AppendState(const Frame& state, const JsonObject& changing_info, int64_t now_ns) {
  std::string bytes = layout_.Encode(state, FrameKind::kState, now_ns);
  if (bytes.size() > window_room() || !layout_.Append(std::move(bytes), FrameKind::kState)) return false;
  return changing_info.empty() || layout_.Append(layout_.Encode(changing_info, now_ns), FrameKind::kInfo);
}

bool Thinner::FillSlot(const Frame* state, JsonObject info, int64_t now_ns) {
  scratch_.Clear();
  if (open_) {
    CopyAllRows(held_, scratch_);
    stillness_.CopyTo(scratch_);
  } else {
    tail_.CopyTo(scratch_);
  }
  std::string frames = scratch_.rows() ? layout_.Encode(scratch_, FrameKind::kDraft, now_ns) : "";
  draft_bytes_ = frames.size();
  scratch_.Clear();
  frames += layout_.Encode(state ? *state : scratch_, FrameKind::kState, now_ns);
  if (thinned_from_ns_) {
    const auto pair = [](std::pair<int64_t, int64_t> window) {
      return JsonList().Add(window.first).Add(window.second);
    };
    JsonList windows(kept_, pair);
    if (open_) windows.Add(pair({opened_ns_, now_ns}));
    info.Add("summed", JsonObject().Add("reason", reason_).Add("from_ns", std::min(*thinned_from_ns_, lost_from_ns_)));
    info.Add("windows", windows);
  }
  return layout_.FillSlot(frames + layout_.Encode(info, now_ns), now_ns);
}

// Once stacks have taken much of the room, they are gathered into one frame for each period.
bool Thinner::AddStacks(const Frame& stacks, int64_t now_ns) {
  std::string bytes = layout_.Encode(stacks, FrameKind::kStacks, now_ns);
  const uint64_t size = bytes.size();
  const bool added = size <= layout_.free_bytes() / 2 && layout_.Append(std::move(bytes), FrameKind::kStacks);
  stack_bytes_ += added ? size : 0;
  if (!added || stack_bytes_ > layout_.free_bytes() / 4) stacks_due_ns_ = windows_.After(now_ns);
  return added;
}

}  // namespace rhpc
