// One process's part in staging: it holds the run's folder on this node, takes turns at publishing the node's
// snapshot, and delivers if it is the last to leave. It lives on the writer's thread, and has one of its own that
// keeps the shared file system's delays away from that.
#pragma once
#include <mutex>
#include <string>

#include "delivery/delivery.h"
#include "process/identity.h"
#include "recorder/bell.h"
#include "recorder/disk_share.h"

namespace rhpc {

class Staging {
 public:
  void StartPublisher();

  // False, with a notice, if the folder cannot be had. Both paths are absolute.
  bool Join(const std::string& stage_dir, const std::string& output_folder, const Identity& identity);

  // Where a trace goes in place of `stem`.
  std::string StemFor(const std::string& stem) const;

  // The smaller of the shares on this node and, as last seen, in the output folder.
  DiskShare MeasureShare();

  // An empty snapshot removes the last one.
  void KeepSnapshot(const std::string& trace_path, std::string_view snapshot);

  void Leave();

 private:
  DiskShare ShareOnNode() const;
  void Enter();
  void MeasureOutputFolder();
  void KeepPublishing();
  int64_t PublishIfDue();

  RunFolder run_;
  std::string stage_dir_, output_folder_, snapshot_path_;
  uint64_t traces_ = 1;
  bool speaks_ = false;
  std::atomic<uint64_t> first_snapshot_ns_{0};
  // A snapshot from before then does not show that this process stands still.
  std::atomic<uint64_t> wanted_since_ns_{0};
  std::atomic<bool> joined_{false}, leaving_{false};
  std::mutex publishing_, share_lock_;
  DiskShare output_share_;
  Bell bell_;
};

}  // namespace rhpc
