// Decides which events a trace keeps, so that a run of any length fits into its room. It reads no clock.
//
// The first half of the room takes all events. The rest is spread over the windows of base/windows.h. Between two
// windows events go into a tail, which is appended before the next opens. Nothing that was appended is ever dropped.
//
// Until it is appended, the tail is a draft in the layout's slots. So are the few rows of an idle process, which take
// far less room in one frame than in one for each write.
#pragma once
#include <optional>
#include <vector>

#include "base/windows.h"
#include "recorder/layout.h"
#include "recorder/tail.h"

namespace rhpc {

// In a job with that many traces.
uint64_t DefaultTraceLimit(uint64_t traces);

class Thinner {
 public:
  Thinner(Layout& layout, int64_t origin_real_ns, bool summary_only);

  // The file never passes `most_bytes`, and only its slots and its info may pass `detail_bytes`.
  void SetRoom(uint64_t most_bytes, uint64_t detail_bytes, const char* reason);

  void AddEvents(const Frame& frame, int64_t now_ns);

  // A write ends with this. `changing_info` must be whole if the state is overwritten.
  void AddState(const Frame& state, const JsonObject& changing_info, int64_t now_ns);
  bool overwrites_state() const { return thinned_from_ns_ || idle_; }

  // If they are refused, they should be offered again with the next.
  bool WantsStacks(int64_t now_ns) const { return now_ns >= stacks_due_ns_ || ending_; }
  bool AddStacks(const Frame& stacks, int64_t now_ns);

  // Some events from then on were summed before they came here.
  void NoteLoss(int64_t from_ns) { lost_from_ns_ = std::min(lost_from_ns_, from_ns); }
  void NoteEnding() { ending_ = true; }

  bool is_thinned() const { return thinned_from_ns_.has_value(); }
  bool keeps_detail() const { return open_; }
  int64_t detail_until_ns() const { return detail_until_ns_; }
  uint64_t unsummed_rows() const { return tail_.unsummed_rows(); }

 private:
  // Of a frame, the rows that ended after `from_ns` and up to `to_ns`.
  struct Span {
    int64_t from_ns = INT64_MIN, to_ns = INT64_MAX;
  };

  const Frame& Part(const Frame& frame, Span span);
  void Take(const Frame& frame, Span span, int64_t until_ns);
  void Keep(const Frame& frame, Span span, int64_t until_ns);
  void Sum(const Frame& frame, Span span);
  void Hold(const Frame& frame, int64_t until_ns);
  void HoldStillness();
  void AppendHeld();
  bool AppendDetail(std::string bytes, int64_t until_ns);
  void CloseWindow();
  void PassLine(int64_t line_ns);
  int LevelFor(uint64_t tail_bytes, int64_t line_ns) const;
  bool AppendState(const Frame& state, const JsonObject& changing_info, int64_t now_ns);
  bool FillSlot(const Frame* state, JsonObject info, int64_t now_ns);
  uint64_t bytes_left() const;
  uint64_t window_room() const;

  Layout& layout_;
  const Windows windows_;
  const bool summary_only_;
  uint64_t detail_bytes_ = UINT64_MAX;
  const char *room_reason_ = "", *reason_ = "summary only";

  std::optional<int64_t> thinned_from_ns_;
  int64_t lost_from_ns_ = INT64_MAX;
  std::vector<std::pair<int64_t, int64_t>> kept_;  // the windows that have closed
  int64_t reach_ns_ = 0, next_line_ns_ = INT64_MAX;

  // The window at hand, or the last. The start of the run is the first.
  bool open_;
  bool takes_late_rows_ = false;
  int64_t opened_ns_ = 0, detail_until_ns_ = 0;
  uint64_t window_bytes_ = 0, allowed_bytes_ = 0;
  double bytes_per_ns_ = 0;

  bool idle_ = false, ending_ = false;
  int64_t busy_at_ns_ = 0, event_at_ns_ = 0, held_until_ns_ = 0;
  uint64_t draft_bytes_ = 0;

  uint64_t stack_bytes_ = 0;
  int64_t stacks_due_ns_ = INT64_MIN;

  Frame held_, scratch_;
  Tail tail_, stillness_;
};

}  // namespace rhpc
