// Keeps the latest snapshot in a trace's own file, in place of all that was there:  head │ slot A │ slot B
// The slots are overwritten in turn, so one is always whole, and a full disk does not matter once they are there.
#pragma once
#include "recorder/snapshot.h"
#include "recorder/trace_file.h"

namespace rhpc {

class SnapshotSlots {
 public:
  // The file grows to `most_bytes` at most. Throws std::system_error, and leaves it as it was, if there is no room.
  void Write(TraceFile& file, Snapshot::Bytes snapshot, uint64_t most_bytes);

 private:
  void LayOut(TraceFile& file, const Snapshot::Bytes& snapshot, size_t slots, size_t slot_bytes, uint64_t most_bytes);

  std::string head_;
  size_t slots_ = 0, slot_bytes_ = 0, written_ = 0;
};

}  // namespace rhpc
