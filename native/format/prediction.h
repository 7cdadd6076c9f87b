// A column is stored as what a prediction gets wrong. All arithmetic wraps, so any 64 bits survive.
#pragma once
#include <cstddef>
#include <cstdint>

namespace rhpc {

enum class Prediction : uint8_t {
  kNone,
  kPreviousRow,
  kPreviousEnd,  // the next column, one row up
  kOwnStart,     // the column before, in this row
  kSameKey,      // the last row whose key columns hash to the same slot
};

// Remembers a column's last value for each key. The decoder fills its own alike, a column at a time.
class KeyedHistory {
 public:
  static constexpr int kSlotBits = 10;
  static constexpr uint64_t kMultiplier = 0x9E3779B97F4A7C15u;
  KeyedHistory(const uint64_t* table, size_t stride, uint32_t key_mask) {
    for (size_t column = 0; column < 32; column++) {
      if (key_mask >> column & 1) keys_[key_count_++] = table + column * stride;
    }
  }

  size_t key_count() const { return key_count_; }

  // The count is passed back in, so that a caller can make a constant of it.
  uint64_t& ForRow(size_t row, size_t key_count) {
    uint64_t hash = 0;
    for (size_t key = 0; key < key_count; key++) hash = (hash + keys_[key][row]) * kMultiplier;
    return last_[hash >> (64 - kSlotBits)];
  }

 private:
  const uint64_t* keys_[32];
  size_t key_count_ = 0;
  uint64_t last_[1 << kSlotBits] = {};
};

}  // namespace rhpc
