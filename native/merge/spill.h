// Bytes on scratch disk, dealt into partitions. Each task writes one file, block by block; a later task reads one
// partition's blocks from all the files. Only the files know where the blocks lie, so memory does not grow with them:
//
//   where each partition's list starts, and the last one's ends | the blocks | the lists of blocks
#pragma once
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace rhpc {

struct Block {
  uint64_t offset, bytes;
};

// Failures throw std::system_error.
class SpillWriter {
 public:
  // So many `writers` share the memory of one.
  SpillWriter(const std::string& path, size_t partitions, size_t writers = 1);
  ~SpillWriter();
  SpillWriter(const SpillWriter&) = delete;
  SpillWriter& operator=(const SpillWriter&) = delete;

  void Add(size_t partition, const char* from, const char* to) {
    filling_[partition].append(from, to - from);
    if ((held_ += to - from) > most_held_) WriteBlocks();
  }

  void Close();

 private:
  void WriteBlocks();
  void Write(const void* data, size_t bytes, size_t offset);

  size_t offset_, most_held_, held_ = 0;
  int descriptor_;
  std::vector<std::string> filling_;
  std::vector<std::vector<Block>> blocks_;  // by partition
};

class SpillReader {
 public:
  // What one file holds of the partitions.
  struct Part {
    size_t file, from, to;
  };

  void Open(std::vector<std::string> paths) { paths_ = std::move(paths); }

  // `count` partitions from `first` on, each in the order written. At least kSlackBytes follow them.
  void Load(size_t first, size_t count);

  const char* data() const { return data_.data(); }
  const std::vector<Part>& parts() const { return parts_; }

 private:
  std::vector<std::string> paths_;
  std::vector<char> data_;
  std::vector<Part> parts_;
};

}  // namespace rhpc
