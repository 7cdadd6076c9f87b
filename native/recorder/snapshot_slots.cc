#include "recorder/snapshot_slots.h"

#include <algorithm>
#include <system_error>

namespace rhpc {

void SnapshotSlots::Write(TraceFile& file, Snapshot::Bytes snapshot, uint64_t most_bytes) {
  const size_t needed = snapshot.body.size() + kPaddingHeaderBytes;
  if (snapshot.head == head_ && needed <= slot_bytes_) {
    PadTo(slot_bytes_, snapshot.body);
    file.WriteAt(head_.size() + written_ % slots_ * slot_bytes_, snapshot.body);
    written_++;
    return;
  }
  try {
    LayOut(file, snapshot, 2, needed * 3 / 2, most_bytes);
  } catch (const std::system_error&) {
    LayOut(file, snapshot, 1, needed, most_bytes);
  }
}

void SnapshotSlots::LayOut(TraceFile& file, const Snapshot::Bytes& snapshot, size_t slots, size_t slot_bytes,
                           uint64_t most_bytes) {
  std::string bytes = snapshot.head + snapshot.body;
  for (size_t slot = 1; slot <= slots; slot++) PadTo(snapshot.head.size() + slot * slot_bytes, bytes);
  if (bytes.size() > std::max(most_bytes, file.bytes())) Fail(ENOSPC);
  file.Replace(bytes);
  head_ = snapshot.head;
  slots_ = slots;
  slot_bytes_ = slot_bytes;
  written_ = 1;
}

}  // namespace rhpc
