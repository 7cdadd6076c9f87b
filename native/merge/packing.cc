#include "merge/packing.h"

namespace rhpc {
namespace {

uint64_t BitsOf(double value) {
  uint64_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

// Adding 1.5 times 2^52 to a small whole number leaves it in the double's low bits. Unlike a cast, this converts
// several values at once on every processor. Returns whether all are whole and below 2^51.
bool ToWholes(const double* __restrict values, size_t count, int64_t* __restrict out) {
  constexpr double kBias = 0x1.8p52;
  uint64_t wrong = 0;
  for (size_t row = 0; row < count; row++) {
    const double biased = values[row] + kBias;
    out[row] = BitsOf(biased) - BitsOf(kBias);
    wrong |= (BitsOf(biased - kBias) ^ BitsOf(values[row] + 0.0)) | (BitsOf(biased) ^ BitsOf(kBias)) >> 52;
  }
  return wrong == 0;
}

size_t WidthOf(uint64_t range) { return range == 0 ? 0 : 64 - __builtin_clzll(range); }

template <typename ValueOf>
char* PutBits(char* out, size_t from, size_t count, size_t bits, ValueOf value_of) {
  uint64_t word = 0;
  size_t used = 0;
  for (size_t row = from; bits > 0 && row < count; row++) {
    word |= static_cast<uint64_t>(value_of(row)) << used;
    used += bits;
    std::memcpy(out, &word, sizeof word);
    out += used / 8;
    word >>= used & ~size_t{7};
    used %= 8;
  }
  return out + (used > 0);
}

}  // namespace

RHPC_VECTORISED void PutColumn(char*& next, const double* values, size_t count) {
  uint64_t differences = 0;
  for (size_t row = 1; row < count; row++) differences |= BitsOf(values[row]) ^ BitsOf(values[0]);
  int64_t wholes[kBlockRows];
  char* out = next;
  if (!ToWholes(values, differences == 0 ? 1 : count, wholes)) {
    *out++ = kDoubles;
    std::memcpy(out, values, count * sizeof *values);
    out += count * sizeof *values;
  } else if (differences == 0) {
    *out++ = wholes[0] == 0 ? kZeros : 0;
    if (wholes[0] != 0) PutNumber(out, wholes[0]);
  } else {
    int64_t least = wholes[0], most = least, least_step = wholes[1] - wholes[0], most_step = least_step;
    for (size_t row = 1; row < count; row++) {
      const int64_t value = wholes[row], step = value - wholes[row - 1];
      least = std::min(least, value);
      most = std::max(most, value);
      least_step = std::min(least_step, step);
      most_step = std::max(most_step, step);
    }
    const size_t bits = WidthOf(most - least), step_bits = WidthOf(most_step - least_step);
    if (step_bits < bits) {
      *out++ = kSteps | step_bits;
      PutNumber(out, least_step);
      PutNumber(out, wholes[0]);
      out = PutBits(out, 1, count, step_bits, [&](size_t row) { return wholes[row] - wholes[row - 1] - least_step; });
    } else {
      *out++ = bits;
      PutNumber(out, least);
      out = PutBits(out, 0, count, bits, [&](size_t row) { return wholes[row] - least; });
    }
  }
  next = out;
}

}  // namespace rhpc
