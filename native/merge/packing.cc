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

char* PutEach(char* out, const double* values, size_t count, bool are_equal) {
  int64_t wholes[kBlockRows];
  if (!ToWholes(values, are_equal ? 1 : count, wholes)) {
    *out++ = kDoubles;
    std::memcpy(out, values, count * sizeof *values);
    out += count * sizeof *values;
  } else if (are_equal) {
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
  return out;
}

}  // namespace

RHPC_VECTORISED void PutColumn(char*& out, const double* values, size_t count) {
  uint64_t changes = 0;
  for (uint64_t row = 1; row < count; row++) changes |= uint64_t{BitsOf(values[row]) != BitsOf(values[row - 1])} << row;
  const size_t stretches = 1 + __builtin_popcountll(changes);
  // With more, the bits that mark them would take about what they save.
  if (stretches == 1 || 4 * stretches > count || count < kBlockRows / 2) {
    out = PutEach(out, values, count, stretches == 1);
    return;
  }
  *out++ = kRepeats;
  std::memcpy(out, &changes, sizeof changes);
  double firsts[kBlockRows], *first = firsts;
  for (changes |= 1; changes != 0; changes &= changes - 1) *first++ = values[__builtin_ctzll(changes)];
  out = PutEach(out + sizeof changes, firsts, stretches, false);
}

const char* TakeRepeats(const char* in, size_t count, double* values) {
  uint64_t changes;
  std::memcpy(&changes, in, sizeof changes);
  in += sizeof changes;
  changes &= ~uint64_t{1};
  double firsts[kBlockRows];
  TakeColumn(in, 1 + __builtin_popcountll(changes), [&](size_t at, double value) { firsts[at] = value; });
  for (size_t row = 0, at = 0; row < count; row++, changes >>= 1) values[row] = firsts[at += changes & 1];
  return in;
}

}  // namespace rhpc
