// Records on scratch disk, dealt into partitions. Each task writes one file, block by block; a later task reads one
// partition's blocks from all the files. Only the files know where the blocks lie, so memory does not grow with them:
//
//   where each partition's list starts, and the last one's ends | the blocks, as they filled | the lists of blocks
#pragma once
#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

namespace rhpc {

struct Block {
  uint64_t offset, bytes;
};

// Some processors copy between the kernel and a process three times as fast when both ends lie alike in a cache line.
inline constexpr size_t kLineBytes = 64;

// Memory that starts a cache line, and whose contents are lost when it grows.
class Arena {
 public:
  char* Reserve(size_t bytes);

 private:
  std::unique_ptr<char, void (*)(void*)> memory_{nullptr, std::free};
  size_t bytes_ = 0;
};

// Failures throw std::system_error.
class SpillWriter {
 public:
  SpillWriter(const std::string& path, size_t partitions, size_t record_bytes);
  ~SpillWriter();
  SpillWriter(const SpillWriter&) = delete;
  SpillWriter& operator=(const SpillWriter&) = delete;

  size_t partitions() const { return filling_.size(); }

  // Room for one record, to be filled before the next call. All of a file's have one size.
  char* Add(size_t partition, size_t record_bytes) {
    Filling& block = filling_[partition];
    if (__builtin_expect(block.next == block.end, false)) Replace(partition);
    __builtin_prefetch(block.next + 2 * kLineBytes, 1);
    block.next += record_bytes;
    return block.next - record_bytes;
  }

  // Returns the bytes in each partition.
  std::vector<size_t> Close();

 private:
  struct Filling {
    char *next, *end;
  };

  void Replace(size_t partition);
  void Queue(size_t partition);
  void WriteQueue();
  void Write(std::vector<iovec> pieces, size_t offset);

  size_t block_bytes_, offset_;
  int descriptor_;
  std::unique_ptr<Arena> arena_;
  std::vector<Filling> filling_;
  std::vector<iovec> queue_;
  std::vector<char*> free_;
  std::vector<std::vector<Block>> blocks_;  // by partition
};

// In the order in which they were filled.
std::vector<Block> ListBlocks(const std::string& path, size_t partition);

class SpillReader {
 public:
  // What one file holds of one partition.
  struct Part {
    size_t file, from, to;
  };

  void Open(std::vector<std::string> paths) { paths_ = std::move(paths); }

  // `count` partitions from `first` on, which hold `bytes` in all the files together.
  void Load(size_t first, size_t count, size_t bytes);

  const char* data() const { return data_; }
  const std::vector<Part>& parts() const { return parts_; }
  size_t bytes() const { return bytes_; }

 private:
  std::vector<std::string> paths_;
  Arena arena_;
  char* data_ = nullptr;
  size_t bytes_ = 0;
  std::vector<Part> parts_;
};

}  // namespace rhpc
