// A map from numbers above 0 to indexes, for keys that come and go by the million.
#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

namespace rhpc {

class IndexTable {
 public:
  static constexpr size_t kNone = SIZE_MAX;
  struct Entry {
    uint64_t key = 0;
    size_t index = kNone;
  };

  size_t Get(uint64_t key) const { return entries_[Find(key)].index; }

  // The key is new.
  void Add(uint64_t key, size_t index) {
    if (4 * ++size_ > entries_.size()) Grow();
    entries_[Find(key)] = {key, index};
  }

  // The key is there.
  void Erase(uint64_t key) {
    const size_t mask = entries_.size() - 1;
    size_t hole = Find(key);
    for (size_t at = (hole + 1) & mask; entries_[at].key != 0; at = (at + 1) & mask) {
      if (((at - Home(entries_[at].key)) & mask) < ((at - hole) & mask)) continue;
      entries_[hole] = entries_[at];
      hole = at;
    }
    entries_[hole] = {};
    size_--;
  }

  // Those with the key 0 are empty.
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  size_t Home(uint64_t key) const { return key * 0x9E3779B97F4A7C15u >> shift_; }

  size_t Find(uint64_t key) const {
    size_t at = Home(key);
    while (entries_[at].key != key && entries_[at].key != 0) at = (at + 1) & (entries_.size() - 1);
    return at;
  }

  void Grow() {
    std::vector<Entry> old(2 * entries_.size());
    old.swap(entries_);
    shift_--;
    for (const Entry& entry : old) {
      if (entry.key != 0) entries_[Find(entry.key)] = entry;
    }
  }

  std::vector<Entry> entries_{64};
  size_t size_ = 0;
  int shift_ = 58;
};

}  // namespace rhpc
