#include "merge/sorter.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace rhpc {

void Sorter::Load(size_t partition, size_t count, char* out, size_t stride) {
  reader_.Load(partition, 1, count * record_bytes_);
  if (reader_.bytes() / 4 > UINT32_MAX) throw std::length_error("a partition of the merge is too large");
  items_.resize(reader_.bytes() / record_bytes_);
  spare_.resize(items_.size());
  if (items_.empty()) return;
  double least = INFINITY, most = -INFINITY;
  Item* item = items_.data();
  for (const SpillReader::Part& part : reader_.parts()) {
    for (size_t at = part.from; at + record_bytes_ <= part.to; at += record_bytes_, item++) {
      item->word = at / 8;
      least = std::min(least, TimeOf(*item));
      most = std::max(most, TimeOf(*item));
    }
  }

  const auto since_least = [least](double time) -> uint64_t {
    return static_cast<int64_t>(time - least < 0x1p62 ? time - least : 0x1p62);
  };
  const uint64_t span = since_least(most);
  for (int shift = 0; shift < 64 && span >> shift != 0; shift += 32) {
    for (Item& item : items_) item.key = since_least(TimeOf(item)) >> shift;
    SortByKeys(std::min<uint64_t>(span >> shift, UINT32_MAX));
  }

  const char* records = reader_.data();
  for (size_t at = 0; at < items_.size(); at++, out += stride) {
    const char* ahead = records + 8 * size_t{items_[std::min(at + 16, items_.size() - 1)].word};
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + record_bytes_ - 1);
    std::memcpy(out, records + 8 * size_t{items_[at].word}, record_bytes_);
  }
}

inline double Sorter::TimeOf(const Item& item) const {
  return *reinterpret_cast<const double*>(reader_.data() + 8 * size_t{item.word} + time_offset_);
}

// A radix sort, the lowest digit first, with digits as few and as short as the keys allow.
void Sorter::SortByKeys(uint32_t most_key) {
  constexpr int kMostDigitBits = 13;
  const int bits = 32 - __builtin_clz(most_key);
  const int digits = (bits + kMostDigitBits - 1) / kMostDigitBits, digit_bits = (bits + digits - 1) / digits;
  const uint32_t mask = (1u << digit_bits) - 1;
  std::vector<uint32_t> places(mask + 1);
  for (int shift = 0; shift < bits; shift += digit_bits) {
    std::fill(places.begin(), places.end(), 0);
    for (const Item& item : items_) places[item.key >> shift & mask]++;
    uint32_t before = 0;
    for (uint32_t& place : places) before += std::exchange(place, before);
    for (const Item item : items_) spare_[places[item.key >> shift & mask]++] = item;
    items_.swap(spare_);
  }
}

}  // namespace rhpc
