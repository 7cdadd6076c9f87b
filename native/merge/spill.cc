#include "merge/spill.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <numeric>
#include <system_error>

namespace rhpc {
namespace {

constexpr size_t kBufferBytes = 16 << 20;
constexpr size_t kMostBlockBytes = 16 << 10;
// File systems take a few large writes at half the cost of many small ones.
constexpr size_t kWriteBytes = 512 << 10;
constexpr size_t kMostBlocksInWrite = 512;

// Fresh memory costs more than filling it, so a thread's writers hand theirs on.
thread_local std::unique_ptr<Arena> idle_arena;

size_t RoundUp(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

[[noreturn]] void Fail(const std::string& what) { throw std::system_error(errno, std::generic_category(), what); }

struct InputFile {
  explicit InputFile(const std::string& path) : descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor < 0) Fail(path);
  }
  ~InputFile() { close(descriptor); }
  const int descriptor;
};

}  // namespace

char* Arena::Reserve(size_t bytes) {
  if (memory_ && bytes <= bytes_) return memory_.get();
  constexpr size_t kHugePage = 2 << 20;
  const size_t unit = bytes < kHugePage / 2 ? kLineBytes : kHugePage;
  memory_.reset();
  bytes_ = RoundUp(bytes + bytes / 8 + 1, unit);
  memory_.reset(static_cast<char*>(aligned_alloc(unit, bytes_)));
  if (!memory_) throw std::bad_alloc();
  if (unit == kHugePage) madvise(memory_.get(), bytes_, MADV_HUGEPAGE);
  return memory_.get();
}

SpillWriter::SpillWriter(const std::string& path, size_t partitions, size_t record_bytes)
    : record_bytes_(record_bytes),
      block_bytes_(RoundUp(std::min(kMostBlockBytes, kBufferBytes / partitions), std::lcm(record_bytes, kLineBytes))),
      arena_(idle_arena ? std::move(idle_arena) : std::make_unique<Arena>()) {
  const size_t spare = std::min(kWriteBytes / block_bytes_, kMostBlocksInWrite);
  char* block = arena_->Reserve((partitions + spare) * block_bytes_);
  for (size_t i = 0; i < partitions; i++, block += block_bytes_) filling_.push_back({block, block + block_bytes_});
  for (size_t i = 0; i < spare; i++, block += block_bytes_) free_.push_back(block);
  descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor_ < 0) Fail(path);
}

SpillWriter::~SpillWriter() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::vector<Block> SpillWriter::Close() {
  for (size_t partition = 0; partition < partitions(); partition++) {
    Queue(partition);
    if (queue_.size() >= kMostBlocksInWrite) WriteQueue();
  }
  WriteQueue();
  filling_.clear();
  idle_arena = std::move(arena_);
  const int descriptor = descriptor_;
  descriptor_ = -1;
  if (close(descriptor) != 0) Fail("closing a scratch file");
  return std::move(blocks_);
}

void SpillWriter::Replace(size_t partition) {
  Queue(partition);
  if (free_.empty()) WriteQueue();
  filling_[partition] = {free_.back(), free_.back() + block_bytes_};
  free_.pop_back();
}

void SpillWriter::Queue(size_t partition) {
  char* start = filling_[partition].end - block_bytes_;
  const size_t bytes = filling_[partition].next - start;
  if (bytes == 0) return;
  const size_t padded = RoundUp(bytes, kLineBytes);
  std::fill(start + bytes, start + padded, 0);
  blocks_.push_back({static_cast<double>(partition), static_cast<double>(offset_), static_cast<double>(bytes)});
  queue_.push_back({start, padded});
  offset_ += padded;
}

void SpillWriter::WriteQueue() {
  for (const iovec& block : queue_) free_.push_back(static_cast<char*>(block.iov_base));
  for (auto next = queue_.begin(); next != queue_.end();) {
    ssize_t written = writev(descriptor_, &*next, queue_.end() - next);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) Fail("writing a scratch file");
    for (; next != queue_.end() && static_cast<size_t>(written) >= next->iov_len; ++next) written -= next->iov_len;
    if (written > 0) *next = {static_cast<char*>(next->iov_base) + written, next->iov_len - written};
  }
  queue_.clear();
}

void SpillReader::Load(const std::vector<Block>& blocks) {
  bytes_ = 0;
  for (const Block& block : blocks) bytes_ += block.bytes;
  data_ = arena_.Reserve(bytes_ + kLineBytes * blocks.size());
  parts_.clear();
  size_t filled = 0;
  for (auto block = blocks.begin(); block != blocks.end();) {
    const size_t file = block->owner, from = filled = RoundUp(filled, kLineBytes);
    const InputFile input(paths_.at(file));
    for (; block != blocks.end() && block->owner == file; ++block) {
      for (size_t done = 0, bytes = block->bytes; done < bytes;) {
        const ssize_t got = pread(input.descriptor, data_ + filled, bytes - done, block->offset + done);
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) Fail(paths_[file]);
        if (got == 0) throw std::runtime_error("the scratch file " + paths_[file] + " was cut short");
        done += got;
        filled += got;
      }
    }
    parts_.push_back({file, from, filled});
  }
}

}  // namespace rhpc
