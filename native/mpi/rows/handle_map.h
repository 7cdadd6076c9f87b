// A hash table from non-zero 64-bit keys. Unlike std::unordered_map it allocates nothing for an entry.
#pragma once
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace rhpc::mpi {

// Pointers to values hold until the next insertion or removal.
template <typename Value>
class HandleMap {
 public:
  size_t size() const { return size_; }

  Value* Find(uint64_t key) {
    if (size_ == 0) return nullptr;
    Slot& slot = slots_[PlaceOf(key)];
    return slot.key ? &slot.value : nullptr;
  }

  Value& operator[](uint64_t key) {
    if (4 * size_ >= 3 * mask_) Grow();
    Slot& slot = slots_[PlaceOf(key)];
    if (!slot.key) slot.key = key, size_++;
    return slot.value;
  }

  void Erase(uint64_t key) {
    if (const Value* value = Find(key)) Erase(value);
  }

  // Later entries of the same run move back, so that no search ever meets a gap.
  void Erase(const Value* value) {
    size_t gap = (reinterpret_cast<const char*>(value) - reinterpret_cast<const char*>(slots_.data())) / sizeof(Slot);
    for (size_t at = (gap + 1) & mask_; slots_[at].key; at = (at + 1) & mask_) {
      if (((at - HomeOf(slots_[at].key)) & mask_) < ((at - gap) & mask_)) continue;
      slots_[gap] = std::move(slots_[at]);
      gap = at;
    }
    slots_[gap] = Slot{};
    size_--;
  }

 private:
  struct Slot {
    uint64_t key = 0;
    Value value{};
  };

  size_t HomeOf(uint64_t key) const { return (key * 0x9E3779B97F4A7C15u) >> shift_; }

  size_t PlaceOf(uint64_t key) const {
    size_t at = HomeOf(key);
    while (slots_[at].key && slots_[at].key != key) at = (at + 1) & mask_;
    return at;
  }

  [[gnu::noinline]] void Grow() {
    std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots_.empty() ? 8 : 2 * slots_.size()));
    mask_ = slots_.size() - 1;
    shift_ = __builtin_clzll(mask_);
    for (Slot& slot : old) {
      if (slot.key) slots_[PlaceOf(slot.key)] = std::move(slot);
    }
  }

  std::vector<Slot> slots_;
  size_t size_ = 0;
  size_t mask_ = 0;
  int shift_ = 0;
};

}  // namespace rhpc::mpi
