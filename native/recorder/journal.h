// Passes a process's frames through the thinner to the writer, as far as the disk has room for them and keeps up.
//
// When the writer's queue is full, events are summed and go out as `total` rows once it has room again.
//
// A snapshot of the whole run is kept up all along, since the writer may have to give up the rest at any time.
#pragma once
#include <optional>

#include "recorder/snapshot.h"
#include "recorder/thinner.h"
#include "recorder/writer.h"

namespace rhpc {

class Journal {
 public:
  Journal(Writer& writer, int64_t origin_real_ns);

  // The job has that many traces.
  void Introduce(const JsonObject& introduction, uint64_t traces, int64_t now_ns);
  void AddEnding(const JsonObject& info, int64_t now_ns);

  // Empties the frame.
  void AddEvents(Frame& frame, int64_t now_ns);
  void AddInfo(const JsonObject& info, int64_t now_ns);
  void AddState(const Frame& state, const JsonObject& changing_info, int64_t now_ns);
  void AddSnapshot(const JsonObject& introduction, const JsonObject& changing_info, const Frame& state, int64_t now_ns);

  // May wait a little for the writer.
  bool DiskKeepsUp();

  // For the last frames, which go out whatever the queue holds.
  void StopSparingDisk();

  bool overwrites_state() const { return thinner_.overwrites_state(); }
  uint32_t event_frames() const { return layout_.event_frames(); }
  uint64_t unsummed_rows() const;

 private:
  void FollowRoom();
  void AppendNewStacks(int64_t now_ns);
  void AddToBacklog(const Frame& frame);
  void AppendBacklog();

  Writer& writer_;
  const std::optional<uint64_t> given_limit_;
  uint64_t limit_ = UINT64_MAX;
  Layout layout_;
  Thinner thinner_;
  StackTree::Written stacks_written_;
  Frame scratch_;

  bool sparing_disk_ = true;
  int64_t stalled_ns_ = 0, backlog_until_ns_ = 0;
  const uint64_t began_ns_;
  Tail backlog_;
  bool was_slow_ = false;

  Snapshot snapshot_;
};

}  // namespace rhpc
