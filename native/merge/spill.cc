#include "merge/spill.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <numeric>
#include <system_error>
#include <utility>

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

class InputFile {
 public:
  explicit InputFile(const std::string& path) : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) Fail(path);
  }
  ~InputFile() { close(descriptor_); }

  void Read(Block block, void* out) const {
    for (size_t done = 0; done < block.bytes;) {
      const ssize_t got = pread(descriptor_, static_cast<char*>(out) + done, block.bytes - done, block.offset + done);
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) Fail(path_);
      if (got == 0) throw Damage();
      done += got;
    }
  }

  std::vector<Block> BlocksOf(size_t partition) const {
    uint64_t edges[2];
    Read({partition * sizeof *edges, sizeof edges}, edges);
    std::vector<Block> blocks((edges[1] - edges[0]) / sizeof(Block));
    Read({edges[0], blocks.size() * sizeof(Block)}, blocks.data());
    return blocks;
  }

  std::runtime_error Damage() const { return std::runtime_error("the scratch file " + path_ + " was cut or changed"); }

 private:
  const std::string& path_;
  const int descriptor_;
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
    : block_bytes_(RoundUp(std::min(kMostBlockBytes, kBufferBytes / partitions), std::lcm(record_bytes, kLineBytes))),
      offset_(RoundUp((partitions + 1) * sizeof(uint64_t), kLineBytes)),
      arena_(idle_arena ? std::move(idle_arena) : std::make_unique<Arena>()),
      blocks_(partitions) {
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

std::vector<size_t> SpillWriter::Close() {
  for (size_t partition = 0; partition < partitions(); partition++) {
    Queue(partition);
    if (queue_.size() >= kMostBlocksInWrite) WriteQueue();
  }
  WriteQueue();
  std::vector<size_t> bytes;
  std::vector<uint64_t> edges = {offset_};
  std::vector<Block> lists;
  for (const std::vector<Block>& blocks : std::exchange(blocks_, {})) {
    bytes.push_back(0);
    for (const Block& block : blocks) bytes.back() += lists.emplace_back(block).bytes;
    edges.push_back(offset_ + lists.size() * sizeof(Block));
  }
  Write({{lists.data(), lists.size() * sizeof(Block)}}, offset_);
  Write({{edges.data(), edges.size() * sizeof(uint64_t)}}, 0);
  filling_.clear();
  idle_arena = std::move(arena_);
  if (close(std::exchange(descriptor_, -1)) != 0) Fail("closing a scratch file");
  return bytes;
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
  blocks_[partition].push_back({offset_, bytes});
  queue_.push_back({start, padded});
  offset_ += padded;
}

void SpillWriter::WriteQueue() {
  size_t offset = offset_;
  for (const iovec& block : queue_) {
    free_.push_back(static_cast<char*>(block.iov_base));
    offset -= block.iov_len;
  }
  Write(std::exchange(queue_, {}), offset);
}

void SpillWriter::Write(std::vector<iovec> pieces, size_t offset) {
  for (auto next = pieces.begin(); next != pieces.end();) {
    ssize_t written = pwritev(descriptor_, &*next, pieces.end() - next, offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) Fail("writing a scratch file");
    offset += written;
    for (; next != pieces.end() && static_cast<size_t>(written) >= next->iov_len; ++next) written -= next->iov_len;
    if (written > 0) *next = {static_cast<char*>(next->iov_base) + written, next->iov_len - written};
  }
}

std::vector<Block> ListBlocks(const std::string& path, size_t partition) { return InputFile(path).BlocksOf(partition); }

void SpillReader::Load(size_t first, size_t count, size_t bytes) {
  bytes_ = 0;
  data_ = arena_.Reserve(bytes + kLineBytes * paths_.size() * count);
  parts_.clear();
  if (bytes == 0) return;
  size_t filled = 0;
  for (size_t file = 0; file < paths_.size(); file++) {
    const InputFile input(paths_[file]);
    for (size_t partition = first; partition < first + count; partition++) {
      const size_t from = filled = RoundUp(filled, kLineBytes);
      for (const Block& block : input.BlocksOf(partition)) {
        if (block.bytes > bytes - bytes_) throw input.Damage();
        input.Read(block, data_ + filled);
        filled += block.bytes;
        bytes_ += block.bytes;
      }
      parts_.push_back({file, from, filled});
    }
  }
}

}  // namespace rhpc
