#include "merge/endpoint_file.h"

namespace rhpc {

EndpointWriter::EndpointWriter(const std::vector<std::string>& paths, size_t partitions)
    : partitions_(partitions), partitions_of_shelf_((partitions + paths.size() - 1) / paths.size()), slots_(kSlots) {
  for (const std::string& path : paths)
    shelves_.emplace_back(path, partitions_of_shelf_ * kPartsOfPartition, paths.size());
  held_.reserve(kUsualHeld + 1);
}

void EndpointWriter::Close() {
  WriteRuns();
  for (SpillWriter& shelf : shelves_) shelf.Close();
}

void EndpointWriter::WriteRuns() {
  for (const Run& run : runs_) {
    for (uint32_t row = WriteBlock(run, run.first); row != 0;) row = WriteBlock(run, row);
    slots_[run.slot] = 0;
  }
  runs_.clear();
  held_.clear();
}

uint32_t EndpointWriter::WriteBlock(const Run& run, uint32_t first) {
  double columns[RunColumn::kCount][kBlockRows];
  size_t rows = 0;
  uint32_t next = first;
  do {
    const Endpoint& one = held_[next].one;
    const double before_ns = one.called_ns - one.since_ns;
    columns[RunColumn::kSequence][rows] = one.sequence;
    columns[RunColumn::kTagOrCount][rows] = one.tag_or_count;
    columns[RunColumn::kPeerOrRoot][rows] = one.peer_or_root;
    columns[RunColumn::kFlags][rows] = one.flags;
    columns[RunColumn::kPlace][rows] = one.place;
    columns[RunColumn::kShape][rows] = one.shape;
    columns[RunColumn::kBytes][rows] = one.bytes;
    columns[RunColumn::kShare][rows] = one.share;
    columns[RunColumn::kCalled][rows] = one.called_ns;
    columns[RunColumn::kToStart][rows] = one.start_ns - one.called_ns;
    columns[RunColumn::kLength][rows] = one.end_ns - one.start_ns;
    columns[RunColumn::kSince][rows] = before_ns == kNever ? 0 : before_ns + (before_ns >= 0);
    next = held_[next].next;
  } while (++rows < kBlockRows && next != 0);

  const Endpoint& one = held_[first].one;
  const int32_t peer = one.flags & EndpointFlag::kCollective ? 0 : one.peer_or_root;
  constexpr size_t kHeadBytes = sizeof run.hash + sizeof(uint16_t);
  char block[kHeadBytes + 7 * kMostNumberBytes + RunColumn::kCount * kMostColumnBytes], *out = block + kHeadBytes;
  const int64_t shared[] = {int64_t(rows), one.flags & kKindFlags, one.communicator, int64_t(run.key), one.member, peer,
                            one.thread};
  for (const int64_t number : shared) PutNumber(out, number);
  for (const double* column : columns) PutColumn(out, column, rows);
  const uint16_t bytes = out - block - kHeadBytes;
  std::memcpy(block, &run.hash, sizeof run.hash);
  std::memcpy(block + sizeof run.hash, &bytes, sizeof bytes);
  const size_t partition = run.hash * partitions_ >> 32;
  shelves_[partition / partitions_of_shelf_].Add(
      partition % partitions_of_shelf_ * kPartsOfPartition + run.stays_on_node, block, out);
  return next;
}

}  // namespace rhpc
