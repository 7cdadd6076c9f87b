// The thread that waits for the disk, so that no other does.
#pragma once
#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "recorder/bell.h"
#include "recorder/destination.h"
#include "recorder/disk_share.h"
#include "recorder/snapshot_slots.h"
#include "recorder/staging.h"
#include "recorder/trace_file.h"

namespace rhpc {

// How long an ending process waits for its last frames, and for its node's staged traces to be delivered.
struct Patience {
  int64_t writing_ns, delivering_ns;
};

class Writer {
 public:
  void Start(const Variables& variables, std::function<void()> ask_for_snapshot);

  // For the collector. Bytes are held back until an identity that is chosen has named the file.
  void Place(const Identity& identity);
  void Put(uint64_t offset, std::string bytes);
  DiskShare share();

  // Once the trace is larger than its share of the disk, the latest snapshot takes its place, and Put does nothing.
  bool keeps_only_snapshot() const { return only_snapshot_; }
  bool is_staging() const { return staging_; }
  bool needs_snapshots() const { return only_snapshot_ || staging_; }
  void PutSnapshot(Snapshot::Bytes snapshot);
  void PutStagedSnapshot(const Snapshot::Bytes& snapshot);

  void Mark(uint32_t ticket);
  void HintAtClose() { hint_ = true; }
  bool AwaitRoom(int64_t most_ns);

  // Safe in a signal handler. Close lets it finish what it holds.
  void AwaitMark(uint32_t ticket, int64_t most_ns);
  void AwaitEnd(Patience patience);
  void Close();
  void Discard() { discard_ = true; }

 private:
  struct Piece {
    uint64_t offset;
    std::string bytes;
    std::optional<uint32_t> ticket;
  };

  bool Run(const Variables& variables);
  void FollowIdentity(const Variables& variables);
  void ChooseStage();
  void Write(bool last);
  void MeasureShare();
  void FollowShare();
  bool WriteQueue();
  void GiveUpDetail();
  void WriteSnapshot();
  void WriteStagedSnapshot();
  void Enqueue(Piece piece);
  void Wake();

  std::mutex lock_;
  std::deque<Piece> queue_;
  std::optional<Identity> new_identity_;
  std::optional<Snapshot::Bytes> snapshot_;
  std::string staged_snapshot_;
  DiskShare share_;

  Bell work_, progress_;
  std::atomic<size_t> queued_bytes_{0};
  std::atomic<uint32_t> marked_{0};
  std::atomic<bool> has_work_{false}, closing_{false}, discard_{false}, hint_{false}, ended_{false};
  std::atomic<bool> staging_{false}, delivering_{false}, only_snapshot_{false};
  std::atomic<bool> held_up_{false};  // by a full disk, or for want of a name

  // The thread's own.
  std::function<void()> ask_for_snapshot_;
  TraceFile file_;
  SnapshotSlots slots_;
  uint64_t measured_at_ns_ = 0;
  Identity identity_;
  Destination destination_;
  Staging stage_;
  bool has_own_descriptors_ = false, on_stage_ = false, over_quota_ = false, told_ = false;
};

}  // namespace rhpc
