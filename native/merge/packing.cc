#include "merge/packing.h"

#include <tuple>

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
char* PutBits(char* out, size_t count, size_t bits, ValueOf value_of) {
  uint64_t word = 0;
  size_t used = 0;
  for (size_t row = 0; bits > 0 && row < count; row++) {
    word |= static_cast<uint64_t>(value_of(row)) << used;
    used += bits;
    std::memcpy(out, &word, sizeof word);
    out += used / 8;
    word >>= used & ~size_t{7};
    used %= 8;
  }
  return out + (used > 0);
}

uint64_t MaskOf(size_t bits) { return (uint64_t{1} << bits) - 1; }

// A column's values, or its steps.
struct Series {
  const int64_t* values;
  size_t count;
  int64_t least, usual;
  size_t bits;
};

// `usual` is the least that is not below `floor`.
Series SeriesOf(const int64_t* values, size_t count, int64_t floor) {
  int64_t least = values[0], most = least, usual = INT64_MAX;
  for (size_t row = 0; row < count; row++) {
    least = std::min(least, values[row]);
    most = std::max(most, values[row]);
    usual = std::min(usual, values[row] < floor ? INT64_MAX : values[row]);
  }
  return {values, count, least, usual == INT64_MAX ? least : usual, WidthOf(most - least)};
}

// Where a steady pace is broken by jumps, a little below that pace.
int64_t FloorOf(const int64_t* steps, size_t count) {
  const int64_t first = steps[0], middle = steps[count / 2], last = steps[count - 1];
  const int64_t pace = std::max(std::min(first, middle), std::min(std::max(first, middle), last));
  const int64_t floor = pace - (pace >> 3);
  size_t below = 0;
  for (size_t row = 0; row < count; row++) below += steps[row] < floor;
  return floor > 0 && 5 * below < count ? floor : 0;
}

// Writes nothing unless that saves enough to be worth the time of reading it.
bool PutUneven(char*& out, const Series& series) {
  constexpr size_t kHeadBits = 8 * (sizeof(uint64_t) + 6), kLeastSavedBits = 64;
  const auto [values, count, least, usual, bits] = series;
  if (count * bits <= kHeadBits + kLeastSavedBits) return false;
  // What lies below the usual wraps round, and so counts as large.
  uint64_t above[kBlockRows], all = 0;
  for (size_t row = 0; row < count; row++) all |= above[row] = (values[row] - usual) & MaskOf(bits);
  const size_t zeros = __builtin_ctzll(all);
  uint8_t widths[kBlockRows] = {};
  for (size_t row = 0; row < count; row++) widths[row] = 63 - __builtin_clzll(2 * above[row] + 1);
  size_t low = bits, fewest_bits = count * (bits - zeros);
  for (size_t tried = bits, larger = 0; tried > zeros && larger < count * 3 / 4;) {
    uint8_t equal = 0;
    for (const uint8_t width : widths) equal += width == static_cast<uint8_t>(tried);
    larger += equal;
    tried--;
    const size_t all_bits = count * (tried - zeros) + larger * (bits - tried);
    if (all_bits < fewest_bits) std::tie(low, fewest_bits) = std::pair(tried, all_bits);
  }
  if (fewest_bits + kHeadBits + kLeastSavedBits > count * bits) return false;

  PutNumber(out, usual - least);
  *out++ = zeros;
  *out++ = low;
  out = PutBits(out, count, low - zeros, [&](size_t row) { return (above[row] & MaskOf(low)) >> zeros; });
  uint64_t larger = 0;
  for (uint64_t row = 0; row < count; row++) larger |= uint64_t{above[row] > MaskOf(low)} << row;
  std::memcpy(out, &larger, sizeof larger);
  out = PutBits(out + sizeof larger, __builtin_popcountll(larger), bits - low,
                [&](size_t) { return above[__builtin_ctzll(std::exchange(larger, larger & (larger - 1)))] >> low; });
  return true;
}

char* PutEach(char* out, const double* values, size_t count, bool are_equal);

// Null if they are many.
[[gnu::noinline]] char* PutFew(char* out, const double* values, const int64_t* wholes, size_t count, size_t bits) {
  constexpr size_t kMostFew = 12, kPlaces = 64;
  uint8_t numbers[kPlaces] = {};  // by hash: an index from 1
  double few[kMostFew], indexes[kBlockRows];
  size_t found = 0;
  for (size_t row = 0; row < count; row++) {
    size_t place = static_cast<uint64_t>(wholes[row]) * 0x9E3779B97F4A7C15 >> 58;
    while (numbers[place] != 0 && few[numbers[place] - 1] != values[row]) place = (place + 1) % kPlaces;
    if (numbers[place] == 0) {
      if (found == kMostFew) return nullptr;
      few[found] = values[row];
      numbers[place] = ++found;
    }
    indexes[row] = numbers[place] - 1;
  }
  if ((found + 2) * bits + count * (WidthOf(found - 1) + 1) > count * bits) return nullptr;
  *out++ = kFew;
  *out++ = found;
  return PutEach(PutEach(out, few, found, found == 1), indexes, count, false);
}

char* PutEach(char* out, const double* values, size_t count, bool are_equal) {
  constexpr size_t kLeastBitsOfFew = 8;
  int64_t wholes[kBlockRows];
  are_equal |= count < 2;
  if (!ToWholes(values, are_equal ? 1 : count, wholes)) {
    *out++ = kDoubles;
    std::memcpy(out, values, count * sizeof *values);
    return out + count * sizeof *values;
  }
  if (are_equal) {
    *out++ = wholes[0] == 0 ? kZeros : 0;
    if (wholes[0] != 0) PutNumber(out, wholes[0]);
    return out;
  }
  const Series plain = SeriesOf(wholes, count, INT64_MIN);
  // No other form is shorter.
  if (plain.bits == 1) {
    *out++ = plain.bits;
    PutNumber(out, plain.least);
    return PutBits(out, count, 1, [&](size_t row) { return wholes[row] - plain.least; });
  }
  int64_t steps[kBlockRows];
  steps[0] = wholes[1] - wholes[0];
  for (size_t row = 2; row < count; row++) steps[row - 1] = wholes[row] - wholes[row - 1];
  const Series stepping = SeriesOf(steps, count - 1, FloorOf(steps, count - 1));
  // Times mostly rise, and a jump back among them is no reason to store them whole.
  size_t falls = 0, rises = 0;
  for (size_t row = 0; row + 1 < count; row++) falls += steps[row]<0, rises += steps[row]> 0;
  const bool by_steps = stepping.bits < plain.bits || 4 * falls < rises;
  const Series& series = by_steps ? stepping : plain;
  if (series.bits >= kLeastBitsOfFew && 4 * falls >= rises && count >= kBlockRows / 2) {
    if (char* end = PutFew(out, values, wholes, count, series.bits)) return end;
  }
  char* const form = out++;
  *form = (by_steps ? kSteps : 0) | series.bits;
  PutNumber(out, series.least);
  if (by_steps) PutNumber(out, wholes[0]);
  if (!PutUneven(out, series)) {
    return PutBits(out, series.count, series.bits, [&](size_t row) { return series.values[row] - series.least; });
  }
  *form |= kUneven;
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

RHPC_VECTORISED const char* TakeUneven(const char* in, uint8_t form, size_t count, int64_t* values) {
  const size_t bits = form & (kSteps - 1);
  const int64_t least = TakeNumber(in);
  if (form & kSteps) {
    *values++ = TakeNumber(in);
    count--;
  }
  const int64_t usual = TakeNumber(in);
  const size_t zeros = *in++, low = *in++;
  for (size_t row = 0; row < count; row++)
    values[row] = TakeBits(in, row * (low - zeros), MaskOf(low - zeros)) << zeros;
  in += (count * (low - zeros) + 7) / 8;
  uint64_t larger;
  std::memcpy(&larger, in, sizeof larger);
  in += sizeof larger;
  size_t at = 0;
  for (larger &= ~uint64_t{0} >> (kBlockRows - count); larger != 0; larger &= larger - 1, at += bits - low) {
    values[__builtin_ctzll(larger)] |= TakeBits(in, at, MaskOf(bits - low)) << low;
  }
  for (size_t row = 0; row < count; row++) values[row] = least + ((values[row] + usual) & MaskOf(bits));
  for (size_t row = 0; form & kSteps && row < count; row++) values[row] += values[row - 1];
  return in + (at + 7) / 8;
}

const char* TakeFew(const char* in, size_t count, double* values) {
  double few[kBlockRows];
  const size_t found = *in++ % kBlockRows;
  TakeColumn(in, found, [&](size_t at, double value) { few[at] = value; });
  TakeColumn(in, count, [&](size_t row, auto index) { values[row] = few[static_cast<size_t>(index) % kBlockRows]; });
  return in;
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
