#include "recorder/writer.h"

#include <system_error>
#include <utility>

#include "recorder/info.h"
#include "recorder/lifecycle.h"
#include "recorder/own_threads.h"

namespace rhpc {
namespace {

constexpr size_t kMostQueuedBytes = 2 << 20;

// A shared file system is asked how full it is only this often, unless the trace has used a good part of its share.
constexpr uint64_t kMeasurePeriodNs = 30 * kSecond, kGoodPart = 16;

bool IsLackOfRoom(int error) { return error == ENOSPC || error == EDQUOT || error == EFBIG; }

// The lowest ranks get what there is.
void CheckRoomForTrace(const Identity& identity, const DiskShare& share) {
  if (share.traces >= identity.TraceCount()) return;
  if (share.traces == 0 || (static_cast<uint64_t>(identity.rank) >= share.traces && !identity.IsFirstChosen())) {
    Fail(ENOSPC);
  }
  if (!identity.size) return;
  Notice("disk space", "the disk has room for the traces of only some of the ranks; name another folder with -d");
}

}  // namespace

void Writer::Start(const Variables& variables, std::function<void()> ask_for_snapshot) {
  ask_for_snapshot_ = std::move(ask_for_snapshot);
  staging_ = !Setting("ROCPROF_HPC_STAGE_DIR").empty();
  if (staging_) stage_.StartPublisher();
  StartOwnThread(Posts::kNothing, Runs::kOwnCode, [this, variables] {
    has_own_descriptors_ = LeaveDescriptorTable();
    bool whole = false;
    Guarded([&] { whole = Run(variables); });
    if (!whole) StopRecording();
    delivering_ = on_stage_;
    Guarded([&] {
      stage_.Leave();
      if (whole && hint_) TellHowToMerge(destination_, identity_);
    });
    StopRecording();
    ended_ = true;
    progress_.Ring();
  });
}

// Whether all that it was given is written.
bool Writer::Run(const Variables& variables) {
  for (bool last = false; !last;) {
    if (!work_.WaitUntil([this] { return has_work_.exchange(false); }, kSecond) && !held_up_) continue;
    last = closing_;
    if (discard_) {
      file_.Remove();
      if (on_stage_) stage_.KeepSnapshot(file_.path(), "");
      return false;
    }
    try {
      FollowIdentity(variables);
      if (file_.is_placed()) Write(last);
      if (on_stage_) WriteStagedSnapshot();
      held_up_ = !file_.is_placed();
    } catch (const std::system_error& error) {
      if (!std::exchange(told_, true)) TellOfFailure(destination_, identity_, error.code().value());
      if (!file_.is_placed() || !IsLackOfRoom(error.code().value())) return false;
      held_up_ = true;
    }
    progress_.Ring();
  }
  return !held_up_;
}

void Writer::FollowIdentity(const Variables& variables) {
  {
    const std::lock_guard guard(lock_);
    if (!new_identity_) return;
    identity_ = *std::exchange(new_identity_, std::nullopt);
  }
  if (!identity_.IsChosen()) return;
  destination_ = FindDestination(identity_, variables);
  if (staging_ && !on_stage_) ChooseStage();
  if (!on_stage_) destination_.stage_dir.clear();
  MeasureShare();
  if (!file_.is_placed()) CheckRoomForTrace(identity_, share_);
  file_.Place(on_stage_ ? stage_.StemFor(destination_.stem) : destination_.stem, identity_);
}

// A lock among the app's descriptors would pass to its children, and could be closed.
void Writer::ChooseStage() {
  if (!has_own_descriptors_) Notice("stage", "staging needs close_range or unshare, which this system forbids");
  staging_ = on_stage_ = has_own_descriptors_ && !destination_.stage_dir.empty() &&
                         stage_.Join(destination_.stage_dir, destination_.job_folder, identity_);
  if (!on_stage_) stage_.Leave();
}

void Writer::Write(bool last) {
  try {
    FollowShare();
    if (!only_snapshot_ && WriteQueue()) return;
  } catch (const std::system_error& error) {
    if (!IsLackOfRoom(error.code().value())) throw;
    over_quota_ |= error.code().value() == EDQUOT;
    MeasureShare();
    // The room may come back, and giving up a small trace would free none. Only its ending is worth its detail.
    const uint64_t bytes = file_.bytes();
    if (bytes < share_.most_bytes && !(last && bytes <= DiskShare::kLeastBytes)) throw;
  }
  GiveUpDetail();
  WriteSnapshot();
}

void Writer::MeasureShare() {
  DiskShare share =
      on_stage_ ? stage_.MeasureShare() : MeasureDiskShare(FolderOf(destination_.stem), identity_.TraceCount());
  if (over_quota_) share.LimitTo(DiskShare::None());
  measured_at_ns_ = BootNs();
  const std::lock_guard guard(lock_);
  share_ = share;
}

void Writer::FollowShare() {
  const uint64_t bytes = file_.bytes();
  if (on_stage_ || bytes > share_.most_bytes / kGoodPart || BootNs() - measured_at_ns_ > kMeasurePeriodNs)
    MeasureShare();
  if (bytes > share_.most_bytes) GiveUpDetail();
}

// False if it does not fit into the share.
bool Writer::WriteQueue() {
  for (std::unique_lock guard(lock_); !queue_.empty();) {
    const Piece& piece = queue_.front();
    guard.unlock();
    if (piece.offset + piece.bytes.size() > share_.most_bytes) return false;
    if (!piece.bytes.empty()) file_.WriteAt(piece.offset, piece.bytes);
    if (piece.ticket) marked_ = *piece.ticket;
    queued_bytes_ -= piece.bytes.size() + sizeof piece;
    progress_.Ring();
    guard.lock();
    queue_.pop_front();
  }
  return true;
}

void Writer::GiveUpDetail() {
  if (!only_snapshot_.exchange(true)) ask_for_snapshot_();
}

// A snapshot is put before its mark, and holds all that the queue does.
void Writer::WriteSnapshot() {
  std::unique_lock guard(lock_);
  if (!snapshot_) return;
  const Snapshot::Bytes snapshot = *snapshot_;
  uint32_t ticket = marked_;
  for (const Piece& piece : std::exchange(queue_, {})) {
    ticket = piece.ticket.value_or(ticket);
    queued_bytes_ -= piece.bytes.size() + sizeof piece;
  }
  guard.unlock();
  slots_.Write(file_, snapshot, share_.most_bytes);
  marked_ = ticket;
}

void Writer::WriteStagedSnapshot() {
  std::unique_lock guard(lock_);
  const std::string snapshot = std::exchange(staged_snapshot_, {});
  guard.unlock();
  if (!snapshot.empty()) stage_.KeepSnapshot(file_.path(), snapshot);
}

void Writer::Place(const Identity& identity) {
  std::unique_lock guard(lock_);
  new_identity_ = identity;
  guard.unlock();
  Wake();
}

DiskShare Writer::share() {
  const std::lock_guard guard(lock_);
  return share_;
}

// Small pieces wait for the next mark, which saves waking the thread for each.
void Writer::Put(uint64_t offset, std::string bytes) {
  if (only_snapshot_) return;
  bytes.shrink_to_fit();
  Enqueue({offset, std::move(bytes), std::nullopt});
  if (queued_bytes_ > kMostQueuedBytes / 8 && !held_up_) Wake();
}

void Writer::PutSnapshot(Snapshot::Bytes snapshot) {
  const std::lock_guard guard(lock_);
  snapshot_ = std::move(snapshot);
}

void Writer::PutStagedSnapshot(const Snapshot::Bytes& snapshot) {
  const std::lock_guard guard(lock_);
  staged_snapshot_ = snapshot.head + snapshot.body;
}

void Writer::Mark(uint32_t ticket) {
  if (queued_bytes_ < 2 * kMostQueuedBytes) Enqueue({0, "", ticket});
  Wake();
}

void Writer::Enqueue(Piece piece) {
  queued_bytes_ += piece.bytes.size() + sizeof piece;
  const std::lock_guard guard(lock_);
  queue_.push_back(std::move(piece));
}

void Writer::Wake() {
  has_work_ = true;
  work_.Ring();
}

void Writer::Close() {
  closing_ = true;
  Wake();
}

bool Writer::AwaitRoom(int64_t most_ns) {
  const auto has_room = [this] { return queued_bytes_ < kMostQueuedBytes; };
  progress_.WaitUntil([&] { return has_room() || held_up_ || ended_; }, most_ns);
  return has_room();
}

void Writer::AwaitMark(uint32_t ticket, int64_t most_ns) {
  progress_.WaitUntil([&] { return static_cast<int32_t>(marked_ - ticket) >= 0 || held_up_ || ended_; }, most_ns);
}

void Writer::AwaitEnd(Patience patience) {
  const auto has_ended = [this] { return ended_.load(); };
  if (!progress_.WaitUntil(has_ended, patience.writing_ns) && delivering_) {
    progress_.WaitUntil(has_ended, patience.delivering_ns);
  }
}

}  // namespace rhpc
