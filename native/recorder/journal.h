// Decides what goes where in the trace, and encodes it.
//
//   info  events state  events state  …  │ slot A │ slot B │  info (ending)
//
// Frames are appended until the size cap, or the end of its share of the disk. From then on two slots are overwritten
// in turn, each with a tail frame, a state frame, the info that keeps changing, and padding. One of them is always
// whole. Slots that become too small are left behind for larger ones; the tail is bounded, so that ends.
//
// When the writer's queue is full, events are summed and go out as `total` rows once it has room again.
//
// A snapshot of the whole run is kept up all along, since the writer may have to give up the rest at any time.
#pragma once
#include <array>
#include <string>

#include "base/json.h"
#include "format/encoder.h"
#include "recorder/snapshot.h"
#include "recorder/tail.h"
#include "recorder/writer.h"

namespace rhpc {

class Journal {
 public:
  explicit Journal(Writer& writer);

  // Empties the frame.
  void AddEvents(Frame& frame, int64_t now_ns);
  void AddInfo(const JsonObject& info, int64_t now_ns);
  void AddState(const Frame& state, const JsonObject& changing_info, int64_t now_ns);
  void AddSnapshot(const JsonObject& introduction, const JsonObject& changing_info, const Frame& state, int64_t now_ns);

  // May wait a little for the writer.
  bool DiskKeepsUp();

  // For the last frames, which go out whatever the queue holds.
  void StopSparingDisk() { sparing_disk_ = false; }

  bool capped() const { return capped_; }
  uint32_t event_frames() const { return counts_[FrameKind::kEvents]; }
  uint64_t unsummed_rows() const;

 private:
  void AppendEvents(const Frame& frame, int64_t now_ns);
  void AppendNewStacks(int64_t now_ns);
  void AppendBacklog(int64_t now_ns);
  void Append(std::string bytes);
  void NoteSummed(std::string_view reason, int64_t from_ns);
  void FillSlot(std::string bytes);
  void EncodeTables(const Frame& frame, FrameKind::Value kind, int64_t now_ns, std::string& out);

  Writer& writer_;
  FrameEncoder encoder_;
  std::array<uint32_t, FrameKind::kStacks + 1> counts_{};
  StackTree::Written stacks_written_;
  uint64_t end_ = 0;
  const uint64_t cap_end_;
  int64_t events_until_ns_ = 0, summed_from_ns_ = INT64_MAX;

  bool sparing_disk_ = true;
  int64_t stalled_ns_ = 0;
  const uint64_t began_ns_;
  Totals backlog_;
  bool was_slow_ = false;

  bool capped_;
  Tail tail_;
  Frame scratch_;
  uint64_t slots_at_ = 0, slot_bytes_ = 0;
  int next_slot_ = 0;

  Snapshot snapshot_;
};

}  // namespace rhpc
