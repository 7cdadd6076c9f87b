#include "recorder/staging.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdio>
#include <system_error>

#include "delivery/private_folder.h"
#include "process/tasks.h"
#include "process/text.h"
#include "recorder/info.h"
#include "recorder/lifecycle.h"
#include "recorder/own_threads.h"
#include "recorder/standstill.h"

namespace rhpc {
namespace {

constexpr int64_t kFirstSnapshotNs = 2 * kSecond, kSnapshotPeriodNs = 30 * kSecond;
// A node's ranks come to a standstill one after another.
constexpr int64_t kLeastPeriodNs = 3 * kSecond;
constexpr int kMostEntries = 8;

// It holds when the node last published, and its lock says who is publishing.
constexpr char kTurnFile[] = "published";

void ReplaceFile(const std::string& path, std::string_view bytes) {
  const std::string partial = path + "." + std::to_string(getpid());
  WriteAt(Opened(partial, O_WRONLY | O_CREAT | O_TRUNC), 0, bytes);
  if (rename(partial.c_str(), path.c_str()) != 0) Fail();
}

uint64_t TracesOnNode(uint64_t in_job) { return std::min<uint64_t>(in_job, CpuCount()); }

}  // namespace

void Staging::StartPublisher() {
  StartOwnThread(Posts::kNothing, Runs::kOwnCode, [this] {
    LeaveDescriptorTable();
    while (!bell_.WaitUntil([this] { return joined_ || leaving_ || HasEnded(); }, kSecond)) continue;
    if (joined_) KeepPublishing();
  });
}

bool Staging::Join(const std::string& stage_dir, const std::string& output_folder, const Identity& identity) {
  stage_dir_ = stage_dir;
  output_folder_ = output_folder;
  traces_ = identity.TraceCount();
  speaks_ = SpeaksForJob();
  run_.key = ShortHash(output_folder + "\n" + identity.host + "\n" + identity.job + "\n" + identity.run);
  try {
    if (ShareOnNode().traces < TracesOnNode(traces_)) Fail(ENOSPC);
    Enter();
  } catch (const std::system_error& error) {
    run_ = {};
    Notice("stage",
           "cannot stage in " + stage_dir + " (" + error.what() + "), so traces go straight to " + output_folder);
    return false;
  }
  SetInfo("stage_folder", JsonString(stage_dir));
  joined_ = true;
  bell_.Ring();
  return true;
}

// The last process of an earlier launch may be delivering the folder, which then goes away.
void Staging::Enter() {
  run_.parent = OpenUsersFolder(stage_dir_, IfAbsent::kMake);
  for (int entry = 1;; entry++) {
    try {
      run_.folder = OpenPrivateFolder(run_.parent, run_.key, IfAbsent::kMake);
      Lock(run_.folder, LOCK_SH);
      return ReplaceFile(Inside(run_.folder, kDestinationFile), output_folder_);
    } catch (const std::system_error& error) {
      if (error.code().value() != ENOENT || entry == kMostEntries) throw;
    }
  }
}

// A name that starts with a dot would not be listed.
std::string Staging::StemFor(const std::string& stem) const {
  const std::string name(BaseName(stem));
  return Inside(run_.folder, name.empty() || name[0] == '.' ? "trace" + name : name);
}

DiskShare Staging::ShareOnNode() const { return MeasureDiskShare(stage_dir_, TracesOnNode(traces_)); }

DiskShare Staging::MeasureShare() {
  DiskShare share = ShareOnNode();
  const std::lock_guard guard(share_lock_);
  share.LimitTo(output_share_);
  // Joining has settled that.
  share.traces = UINT64_MAX;
  return share;
}

void Staging::KeepSnapshot(const std::string& trace_path, std::string_view snapshot) {
  const std::string path = snapshot.empty() ? "" : trace_path + kSnapshotEnding;
  if (!path.empty()) ReplaceFile(path, snapshot);
  if (path != snapshot_path_) unlink(snapshot_path_.c_str());
  snapshot_path_ = path;
  if (!first_snapshot_ns_) first_snapshot_ns_ = BootNs();
  if (!TakeStandstill()) return;
  wanted_since_ns_ = BootNs();
  bell_.Ring();
}

void Staging::MeasureOutputFolder() {
  const DiskShare share = MeasureDiskShare(output_folder_, traces_);
  const std::lock_guard guard(share_lock_);
  output_share_ = share;
}

void Staging::KeepPublishing() {
  MeasureOutputFolder();
  uint64_t wanted_ns = 0;
  for (int64_t wait_ns = kFirstSnapshotNs;;) {
    const bool woken = bell_.WaitUntil([&] { return leaving_ || wanted_since_ns_ != wanted_ns; }, wait_ns);
    if (leaving_) return;
    wanted_ns = wanted_since_ns_;
    if (!woken) MeasureOutputFolder();
    const std::lock_guard guard(publishing_);
    try {
      wait_ns = leaving_ ? 0 : PublishIfDue();
    } catch (const std::system_error& error) {
      wait_ns = kSnapshotPeriodNs;
      const bool lasting = dynamic_cast<const DeliveryError*>(&error) && error.code().value() != ENOENT;
      if (speaks_ && lasting) Notice("snapshot", error.what() + (". Traces are staged in " + stage_dir_));
    }
  }
}

// Returns how long until it is due again.
int64_t Staging::PublishIfDue() {
  RunFolder run{run_.key, OpenUsersFolder(stage_dir_, IfAbsent::kFail), {}};
  run.folder = OpenPrivateFolder(run.parent, run.key, IfAbsent::kFail);
  const std::string path = Inside(run.folder, kTurnFile);
  const Descriptor turn = Opened(path, O_WRONLY | O_CREAT);
  if (!Lock(turn, LOCK_EX | LOCK_NB)) return kSecond;
  const uint64_t last_ns = ReadNumber(path).value_or(0), now_ns = BootNs();
  const int64_t left_ns = last_ns + (last_ns < wanted_since_ns_ ? kLeastPeriodNs : kSnapshotPeriodNs) - now_ns;
  if (last_ns > first_snapshot_ns_ && last_ns <= now_ns && left_ns > 0) return left_ns;
  char stamp[24];
  WriteAt(turn, 0, std::string_view(stamp, std::snprintf(stamp, sizeof stamp, "%020llu", 0ull + now_ns)));
  PublishSnapshot(run);
  return kSnapshotPeriodNs;
}

// Each lets go before it tries for the whole lock, so of those that leave together at least one gets it.
void Staging::Leave() {
  leaving_ = true;
  bell_.Ring();
  if (!joined_) return;
  const std::lock_guard guard(publishing_);
  try {
    Lock(run_.folder, LOCK_UN);
    DeliverIfFree(run_);
  } catch (const std::system_error& error) {
    Say("traces stay in " + stage_dir_ + " on " + CurrentIdentity().host + ": " + error.what() +
        ". Mend that, then fetch them with rocprof-hpc gather");
  }
  run_ = {};
}

}  // namespace rhpc
