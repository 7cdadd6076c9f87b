// Records on scratch disk, dealt into partitions. Each task writes one file, block by block, and gives a list of its
// blocks; a later task reads one partition's blocks from all the files.
#pragma once
#include <sys/uio.h>

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

namespace rhpc {

// In a writer's list `owner` is the partition, and in a reader's the file. Doubles, since the lists pass through Node.
struct Block {
  double owner, offset, bytes;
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
  size_t record_bytes() const { return record_bytes_; }

  // Room for one record, to be filled before the next call.
  char* Add(size_t partition) {
    Filling& block = filling_[partition];
    if (block.next == block.end) Replace(partition);
    __builtin_prefetch(block.next + 3 * kLineBytes, 1);
    block.next += record_bytes_;
    return block.next - record_bytes_;
  }

  std::vector<Block> Close();

 private:
  struct Filling {
    char *next, *end;
  };

  void Replace(size_t partition);
  void Queue(size_t partition);
  void WriteQueue();

  size_t record_bytes_, block_bytes_, offset_ = 0;
  int descriptor_;
  std::unique_ptr<Arena> arena_;
  std::vector<Filling> filling_;
  std::vector<iovec> queue_;
  std::vector<char*> free_;
  std::vector<Block> blocks_;
};

class SpillReader {
 public:
  // What one file holds of a partition.
  struct Part {
    size_t file, from, to;
  };

  void Open(std::vector<std::string> paths) { paths_ = std::move(paths); }

  // Successive blocks of one file make one part.
  void Load(const std::vector<Block>& blocks);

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
