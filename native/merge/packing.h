// Columns of up to 64 numbers in as few bits as they need. This keeps scratch files about as small as traces.
//
// A column of whole numbers is stored as each value, or each step from the one before, less the least of them:
//
//   its form | the least | for steps, the first value | so many bits for each
//
// Where a few are far larger than the rest, or all end in zeros, it is stored as uneven:
//
//   its form | the least | for steps, the first value | the usual, less the least | the zeros | the low bits' count |
//   the low bits of each, counted from the usual | a bit for each that has more | the high bits of those
//
// Any other column is stored as its doubles. One whose values mostly repeat is stored as a bit for each row at which
// they change, and a column of the values there; one of a few large values as a column of those, and of their indexes.
#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

// Wider vectors make the loops over columns about twice as fast, on the processors that have them.
#if defined(__x86_64__) && !defined(__clang__)
#define RHPC_VECTORISED [[gnu::flatten, gnu::target_clones("avx2", "default")]]
#else
#define RHPC_VECTORISED [[gnu::flatten]]
#endif

namespace rhpc {

inline constexpr size_t kBlockRows = 64;
// Bits are moved a word at a time, so this much past a column must be there.
inline constexpr size_t kSlackBytes = 8;
inline constexpr size_t kMostNumberBytes = 10;
inline constexpr size_t kMostColumnBytes =
    8 + 2 * sizeof(uint64_t) + 3 * kMostNumberBytes + kBlockRows * sizeof(double) + kSlackBytes;

// A form is the bits for each value, with `kSteps` and `kUneven` or without, or else one of the other four.
enum PackedForm : uint8_t { kFew = 60, kRepeats = 61, kZeros = 62, kDoubles = 63, kSteps = 64, kUneven = 128 };

inline void PutNumber(char*& out, int64_t number) {
  uint64_t left = static_cast<uint64_t>(number) << 1 ^ number >> 63;
  for (; left >= 0x80; left >>= 7) *out++ = left | 0x80;
  *out++ = left;
}

inline int64_t TakeNumber(const char*& in) {
  uint64_t bits = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = *in++;
    bits |= uint64_t{byte & 0x7Fu} << shift;
    if (byte < 0x80) break;
  }
  return bits >> 1 ^ (0 - (bits & 1));
}

// `count` is 1 to kBlockRows.
void PutColumn(char*& out, const double* values, size_t count);

// Each takes a column of its form, from after the byte that says so, and returns its end.
const char* TakeRepeats(const char* in, size_t count, double* values);
const char* TakeFew(const char* in, size_t count, double* values);
const char* TakeUneven(const char* in, uint8_t form, size_t count, int64_t* values);

// `mask` has the value's bits set. `at` counts bits.
inline uint64_t TakeBits(const char* in, size_t at, uint64_t mask) {
  uint64_t word;
  std::memcpy(&word, in + at / 8, sizeof word);
  return word >> at % 8 & mask;
}

// Calls `use(row, value)` for each row in order. The value is an int64_t or a double.
template <typename Use>
[[gnu::always_inline]] inline void TakeColumn(const char*& next, size_t count, Use use) {
  const char* in = next;
  const uint8_t form = *in++;
  const size_t bits = form & (kSteps - 1);
  if (form & kUneven) {
    int64_t values[kBlockRows];
    in = TakeUneven(in, form, count, values);
    for (size_t row = 0; row < count; row++) use(row, values[row]);
  } else if (form == kRepeats || form == kFew) {
    double values[kBlockRows];
    in = (form == kFew ? TakeFew : TakeRepeats)(in, count, values);
    for (size_t row = 0; row < count; row++) use(row, values[row]);
  } else if (form == kDoubles) {
    for (size_t row = 0; row < count; row++, in += sizeof(double)) {
      double value;
      std::memcpy(&value, in, sizeof value);
      use(row, value);
    }
  } else if (form == 0 || form == kZeros) {
    const int64_t value = form == 0 ? TakeNumber(in) : 0;
    for (size_t row = 0; row < count; row++) use(row, value);
  } else {
    const int64_t least = TakeNumber(in);
    const uint64_t mask = (uint64_t{1} << bits) - 1;
    size_t at = 0;
    const auto take = [&]() -> int64_t { return least + TakeBits(in, std::exchange(at, at + bits), mask); };
    if (form & kSteps) {
      int64_t value = TakeNumber(in);
      use(0, value);
      for (size_t row = 1; row < count; row++) use(row, value += take());
    } else {
      for (size_t row = 0; row < count; row++) use(row, take());
    }
    in += (at + 7) / 8;
  }
  next = in;
}

}  // namespace rhpc
