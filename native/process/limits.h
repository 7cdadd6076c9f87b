// What the process's control groups, or else its node, allow it.
#pragma once
#include <optional>
#include <string>

namespace rhpc {

class Limits {
 public:
  Limits();

  // The info's `limits`.
  std::string Json() const;

  // By all that share the limit, without the files' cache, which the kernel can take back.
  std::optional<uint64_t> ReadUsedBytes() const;

  // A running total. Of the limit's group where the kernel sums them up, else of the node.
  std::optional<uint64_t> ReadOomKills() const;

 private:
  uint64_t memory_bytes_ = 0;
  // Empty if the node's memory is the limit.
  std::string memory_folder_;
  bool is_version_2_ = false;
  std::optional<uint64_t> quota_millicores_;
};

}  // namespace rhpc
