#include "merge/spill.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "merge/packing.h"

namespace rhpc {
namespace {

constexpr size_t kLeastHeldBytes = 4 << 20, kHeldBytesPerPartition = 4 << 10;
// File systems take a few large writes at half the cost of many small ones.
constexpr size_t kWriteBytes = 256 << 10;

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
      if (got == 0) throw std::runtime_error("the scratch file " + path_ + " was cut or changed");
      done += got;
    }
  }

  // Blocks that follow each other come as one.
  std::vector<Block> BlocksOf(size_t first, size_t count) const {
    std::vector<uint64_t> edges(count + 1);
    Read({first * sizeof(uint64_t), edges.size() * sizeof(uint64_t)}, edges.data());
    std::vector<Block> listed((edges[count] - edges[0]) / sizeof(Block)), blocks;
    Read({edges[0], listed.size() * sizeof(Block)}, listed.data());
    for (const Block& block : listed) {
      if (!blocks.empty() && blocks.back().offset + blocks.back().bytes == block.offset) {
        blocks.back().bytes += block.bytes;
      } else {
        blocks.push_back(block);
      }
    }
    return blocks;
  }

 private:
  const std::string& path_;
  const int descriptor_;
};

}  // namespace

SpillWriter::SpillWriter(const std::string& path, size_t partitions, size_t writers)
    : offset_((partitions + 1) * sizeof(uint64_t)),
      most_held_(std::max(kLeastHeldBytes / writers, partitions * kHeldBytesPerPartition)),
      filling_(partitions),
      blocks_(partitions) {
  descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor_ < 0) Fail(path);
}

SpillWriter::~SpillWriter() {
  if (descriptor_ >= 0) close(descriptor_);
}

void SpillWriter::Close() {
  WriteBlocks();
  std::vector<uint64_t> edges = {offset_};
  std::vector<Block> lists;
  for (const std::vector<Block>& blocks : blocks_) {
    lists.insert(lists.end(), blocks.begin(), blocks.end());
    edges.push_back(offset_ + lists.size() * sizeof(Block));
  }
  Write(lists.data(), lists.size() * sizeof(Block), offset_);
  Write(edges.data(), edges.size() * sizeof(uint64_t), 0);
  if (close(std::exchange(descriptor_, -1)) != 0) Fail("closing a scratch file");
}

void SpillWriter::WriteBlocks() {
  std::string joined;
  for (size_t partition = 0; partition < filling_.size(); partition++) {
    const std::string block = std::exchange(filling_[partition], {});
    if (!block.empty()) blocks_[partition].push_back({offset_ + joined.size(), block.size()});
    joined += block;
    if (joined.size() < kWriteBytes && partition + 1 < filling_.size()) continue;
    Write(joined.data(), joined.size(), offset_);
    offset_ += joined.size();
    joined.clear();
  }
  held_ = 0;
}

void SpillWriter::Write(const void* data, size_t bytes, size_t offset) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t written = pwrite(descriptor_, static_cast<const char*>(data) + done, bytes - done, offset + done);
    if (written < 0 && errno != EINTR) Fail("writing a scratch file");
    done += std::max<ssize_t>(written, 0);
  }
}

void SpillReader::Load(size_t first, size_t count) {
  parts_.clear();
  size_t filled = 0;
  for (size_t file = 0; file < paths_.size(); file++) {
    const InputFile input(paths_[file]);
    const size_t from = filled;
    for (const Block& block : input.BlocksOf(first, count)) {
      if (data_.size() < filled + block.bytes + kSlackBytes) data_.resize(filled + block.bytes + kSlackBytes);
      input.Read(block, data_.data() + filled);
      filled += block.bytes;
    }
    if (filled > from) parts_.push_back({file, from, filled});
  }
}

}  // namespace rhpc
