// From a run's staging folder on a node to its output folder. Failures throw std::system_error.
//
//   STAGE_DIR/rocprof-hpc-UID/KEY/        every process that writes here holds a shared lock on the folder
//     destination                         the output folder's path
//     NAME.rhpc.zst                       a process's trace           all of them go to OUT/HOST-UNIQUE.tar
//     NAME.rhpc.zst.snapshot              its totals and its state    all of them go to OUT/HOST-KEY.snapshot.tar
#pragma once
#include <string>
#include <system_error>

#include "process/files.h"

namespace rhpc {

inline constexpr char kDestinationFile[] = "destination", kSnapshotEnding[] = ".snapshot";

// The output folder is at fault.
struct DeliveryError : std::system_error {
  using std::system_error::system_error;
};

struct RunFolder {
  std::string key;
  Descriptor parent, folder;
};

// Does nothing while a process holds the folder. Otherwise writes the bundle, reads it back, and only then removes
// the folder and the node's snapshot. Returns the bundle's path, or nothing.
std::string DeliverIfFree(const RunFolder& run);

void PublishSnapshot(const RunFolder& run);

}  // namespace rhpc
