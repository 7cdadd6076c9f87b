// One process's part in staging: it holds the run's folder on this node, takes turns at publishing the node's
// snapshot, and delivers if it is the last to leave. It lives on the writer's thread.
#pragma once
#include <mutex>
#include <string>

#include "delivery/delivery.h"
#include "process/identity.h"
#include "recorder/bell.h"

namespace rhpc {

class Staging {
 public:
  // False, with a notice, if the folder cannot be had. Both paths are absolute.
  bool Join(const std::string& stage_dir, const std::string& output_folder, const Identity& identity);

  // Where a trace goes in place of `stem`.
  std::string StemFor(const std::string& stem) const;

  // An empty snapshot removes the last one.
  void KeepSnapshot(const std::string& trace_path, std::string_view snapshot);

  void Leave();

 private:
  void Enter(const std::string& output_folder);
  void KeepPublishing(bool speaks);
  int64_t PublishIfDue();

  RunFolder run_;
  std::string stage_dir_, snapshot_path_;
  std::atomic<uint64_t> first_snapshot_ns_{0};
  std::atomic<bool> leaving_{false};
  std::mutex publishing_;
  Bell bell_;
};

}  // namespace rhpc
