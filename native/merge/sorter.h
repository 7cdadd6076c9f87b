// Reads one partition's records back in order of time.
#pragma once
#include <cstdint>

#include "merge/spill.h"

namespace rhpc {

class Sorter {
 public:
  // Each record holds its time as a whole number in a double, `time_offset` bytes in. Both sizes are multiples of 8.
  Sorter(std::vector<std::string> paths, size_t record_bytes, size_t time_offset)
      : record_bytes_(record_bytes), time_offset_(time_offset) {
    reader_.Open(std::move(paths));
  }

  // Lays the partition's `count` records `stride` bytes apart. Those with equal times keep their order.
  void Load(size_t partition, size_t count, char* out, size_t stride);

 private:
  struct Item {
    uint32_t key;   // 32 bits of its time
    uint32_t word;  // where its record starts, in words of 8 bytes
  };

  double TimeOf(const Item& item) const;
  void SortByKeys(uint32_t most_key);

  SpillReader reader_;
  size_t record_bytes_, time_offset_;
  std::vector<Item> items_, spare_;
};

}  // namespace rhpc
