#include "format/decoder.h"

#include <zstd.h>

#include <algorithm>
#include <cstring>

namespace rhpc {
namespace {

void Require(bool holds, const char* otherwise) {
  if (!holds) throw DamagedFrame(otherwise);
}

uint64_t Unzigzag(uint64_t value) { return value >> 1 ^ (0 - (value & 1)); }

// A table is decoded this many rows at a time, which keeps all but the result in the nearest cache.
constexpr size_t kBlockRows = 256, kBlockStride = kBlockRows + 8;
constexpr size_t kHistorySlots = 1 << KeyedHistory::kSlotBits;

template <size_t kPlanes>
void JoinPlanes(const uint8_t* __restrict bytes, size_t stride, size_t count, uint64_t base, uint64_t* __restrict out) {
  for (size_t i = 0; i < count; i++) {
    uint32_t value = 0;
    for (size_t plane = 0; plane < kPlanes; plane++) value |= uint32_t{bytes[plane * stride + i]} << 8 * plane;
    out[i] = base + value;
  }
}

// Adding 1.5 times 2^52 to a small integer gives a double with that integer in its low bits. Unlike a cast, this
// converts several values at once on every processor.
void ToDoubles(const uint64_t* __restrict values, size_t count, double shift, double* __restrict out) {
  constexpr uint64_t kBiasBits = 0x4338000000000000, kHalfRange = uint64_t{1} << 51;
  uint64_t all = 0;
  for (size_t i = 0; i < count; i++) {
    all |= values[i] + kHalfRange;
    const uint64_t bits = values[i] + kBiasBits;
    double biased;
    std::memcpy(&biased, &bits, sizeof biased);
    out[i] = biased - 0x1.8p52 + shift;
  }
  if (all < 2 * kHalfRange) return;
  for (size_t i = 0; i < count; i++) out[i] = static_cast<int64_t>(values[i]) + shift;
}

bool AllBelow(const uint64_t* values, size_t count, uint64_t limit) {
  uint64_t signs = 0;
  for (size_t i = 0; i < count; i++) signs |= values[i] | (limit - 1 - values[i]);
  return signs >> 63 == 0;
}

}  // namespace

FrameDecoder::FrameDecoder() : zstd_(ZSTD_createDCtx()) {
  if (!zstd_) throw std::bad_alloc();
}

FrameDecoder::~FrameDecoder() { ZSTD_freeDCtx(zstd_); }

std::string_view FrameDecoder::Decompress(std::string_view compressed) {
  const unsigned long long bytes = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  Require(bytes < ZSTD_CONTENTSIZE_ERROR, "it is not a zstd frame");
  Require(bytes <= kMaxFrameBytes, "it is larger than the format allows");
  constexpr size_t kDescriptor = 4, kHasChecksum = 0x04;
  Require(compressed[kDescriptor] & kHasChecksum, "it has no checksum");
  if (body_.size() <= bytes) body_.resize(bytes + 1);
  const size_t got = ZSTD_decompressDCtx(zstd_, body_.data(), bytes, compressed.data(), compressed.size());
  Require(got == bytes, "its checksum or its compression is wrong");
  return {body_.data(), got};
}

std::string_view FrameDecoder::DecodeInfo(std::string_view compressed) {
  const std::string_view json = Decompress(compressed);
  int64_t depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < json.size(); at++) {
    const char letter = json[at];
    if (letter == '"') {
      quoted = !quoted;
    } else if (quoted) {
      at += letter == '\\';
    } else {
      depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
      Require(depth <= static_cast<int64_t>(kMaxInfoDepth), "it is nested deeper than the format allows");
    }
  }
  return json;
}

void FrameDecoder::OpenTables(std::string_view compressed) {
  for (Table& table : tables_) table.rows = 0;
  used_values_ = 0;
  texts_.assign(1, {});
  unread_ = Decompress(compressed);
  const uint64_t text_count = TakeVarint();
  Require(text_count <= kMaxFrameValues, "it has too many texts");
  while (texts_.size() <= text_count) {
    texts_.push_back(TakeBytes(TakeVarint()));
    Require(texts_.back().size() <= kMaxTextBytes, "a name is longer than the format allows");
  }
  while (!unread_.empty()) TakeTable();
}

uint64_t FrameDecoder::TakeVarint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = TakeBytes(1)[0];
    value |= uint64_t{byte & 0x7Fu} << shift;
    if (byte < 0x80) return value;
  }
  throw DamagedFrame("a number is too long");
}

std::string_view FrameDecoder::TakeBytes(uint64_t count) {
  Require(count <= unread_.size(), "it ends early");
  const std::string_view bytes = unread_.substr(0, count);
  unread_.remove_prefix(count);
  return bytes;
}

void FrameDecoder::TakeTable() {
  const uint64_t id = TakeVarint();
  const uint64_t rows = TakeVarint();
  const uint64_t stored_columns = TakeVarint();
  const bool known = id < kTableCount;
  Require(rows > 0 && !(known && tables_[id].rows), "a table is empty or doubled");
  const uint64_t columns = std::max<uint64_t>(stored_columns, known ? kTables[id].column_count : 1);
  Require(columns <= (kMaxFrameValues - used_values_) / rows, "it has more rows than the format allows");
  used_values_ += rows * columns;
  if (known) tables_[id] = {rows, {}};
  bool awaits_end = false;
  for (size_t index = 0; index < stored_columns; index++) {
    const Column column = TakeColumn(rows, index);
    Require(awaits_end == (column.prediction == Prediction::kOwnStart), "a start and its end are apart");
    awaits_end = column.prediction == Prediction::kPreviousEnd;
    if (!known || index >= kTables[id].column_count) continue;
    Require(!awaits_end || index + 1 < kTables[id].column_count, "a start has no end");
    tables_[id].columns[index] = column;
  }
  Require(!awaits_end, "a start has no end");
}

FrameDecoder::Column FrameDecoder::TakeColumn(size_t rows, size_t index) {
  Column column;
  const uint64_t code = TakeVarint();
  Require(code <= static_cast<uint64_t>(Prediction::kSameKey), "a column has an unknown prediction");
  column.prediction = static_cast<Prediction>(code);
  const uint64_t key_mask = column.prediction == Prediction::kSameKey ? TakeVarint() : 0;
  Require(key_mask >> std::min<size_t>(index, 32) == 0, "a key comes after its column");
  column.key_mask = key_mask;
  column.first = column.base = Unzigzag(TakeVarint());
  if (rows == 1) return column;
  column.base = Unzigzag(TakeVarint());
  column.planes = TakeVarint();
  Require(column.planes <= 8, "a column is too wide");
  column.bytes = reinterpret_cast<const uint8_t*>(TakeBytes(column.planes * (rows - 1)).data());
  return column;
}

bool FrameDecoder::IsConstant(const Column& column) {
  if (column.planes > 0) return false;
  if (column.prediction == Prediction::kNone) return column.base == column.first;
  if (column.prediction == Prediction::kPreviousRow) return column.base == 0;
  return column.prediction == Prediction::kSameKey && column.first == 0 && column.base == 0;
}

void FrameDecoder::Residuals(const Column& column, size_t rows, size_t from, size_t count, uint64_t* out) {
  // The first row's is stored apart.
  if (from == 0) {
    *out++ = column.first;
    from++;
    count--;
  }
  if (column.planes == 0) return std::fill(out, out + count, column.base);
  const size_t stride = rows - 1;
  const uint8_t* bytes = column.bytes + from - 1;
  constexpr decltype(&JoinPlanes<1>) kJoiners[] = {JoinPlanes<1>, JoinPlanes<2>, JoinPlanes<3>, JoinPlanes<4>};
  kJoiners[std::min<size_t>(column.planes, 4) - 1](bytes, stride, count, column.base, out);
  for (size_t plane = 4; plane < column.planes; plane++) {
    for (size_t i = 0; i < count; i++) out[i] += uint64_t{bytes[plane * stride + i]} << 8 * plane;
  }
}

uint32_t FrameDecoder::DecodeTable(size_t id, const double* text_ids, double shift_ns, double* out, size_t stride) {
  const auto& [rows, columns] = tables_[id];
  const auto [schema, column_count] = kTables[id];
  static_assert(offsetof(MessageRow, call) == 0 && offsetof(CollectiveRow, call) == 0 &&
                offsetof(AccessRow, call) == 0);
  const bool names_calls = id == MessageRow::kTable || id == CollectiveRow::kTable || id == AccessRow::kTable;
  const auto convert = [&, schema = schema](size_t index, const uint64_t* values, size_t count, double* to) {
    const ColumnType type = schema[index].type;
    if (names_calls && index == 0) {
      Require(AllBelow(values, count, tables_[CallRow::kTable].rows), "a row names a call that is not there");
    }
    if (type == ColumnType::kText) {
      Require(AllBelow(values, count, texts_.size()), "a row names a text that is not there");
      for (size_t i = 0; i < count; i++) to[i] = text_ids[values[i]];
    } else if (type == ColumnType::kReal) {
      std::memcpy(to, values, count * sizeof *to);
    } else {
      ToDoubles(values, count, IsTime(type) ? shift_ns : 0, to);
    }
  };
  if (rows == 0) return 0;

  block_.resize((column_count + 1) * kBlockStride);
  const auto block = [&](size_t index) { return block_.data() + index * kBlockStride; };
  uint32_t varying = 0, zeros = 0;
  size_t keyed = 0;
  for (size_t index = 0; index < column_count; index++) {
    if (!IsConstant(columns[index])) {
      varying |= 1u << index;
      keyed += columns[index].prediction == Prediction::kSameKey;
      continue;
    }
    double value;
    convert(index, &columns[index].first, 1, &value);
    const ColumnType type = schema[index].type;
    if (columns[index].first == 0 && !IsTime(type) && type != ColumnType::kText) {
      zeros |= 1u << index;
    } else {
      std::fill_n(out + index * stride, rows, value);
    }
  }
  histories_.assign(keyed * kHistorySlots, 0);

  std::array<uint64_t, 32> carried{};
  for (size_t from = 0; from < rows; from += kBlockRows) {
    const size_t count = std::min(kBlockRows, rows - from);
    uint64_t* history = histories_.data();
    for (uint32_t left = varying; left; left &= left - 1) {
      const size_t index = __builtin_ctz(left);
      const Column& column = columns[index];
      uint64_t* __restrict values = block(index);
      Residuals(column, rows, from, count, values);
      uint64_t last = carried[index];
      if (column.prediction == Prediction::kPreviousEnd) continue;
      if (column.prediction == Prediction::kPreviousRow) {
        for (size_t i = 0; i < count; i++) values[i] = last += values[i];
      } else if (column.prediction == Prediction::kOwnStart) {
        uint64_t* __restrict starts = block(index - 1);
        for (size_t i = 0; i < count; i++) {
          starts[i] = last += starts[i];
          values[i] = last += values[i];
        }
        convert(index - 1, starts, count, out + (index - 1) * stride + from);
      } else if (column.prediction == Prediction::kSameKey) {
        // The hash is a sum of a multiple of each key, so the constant keys' share is worked out once.
        uint64_t* __restrict hashes = block(column_count);
        std::fill_n(hashes, count, 0);
        uint64_t constant = 0, factor = 1;
        for (size_t key = index; key-- > 0;) {
          if (!(column.key_mask >> key & 1)) continue;
          factor *= KeyedHistory::kMultiplier;
          if (varying >> key & 1) {
            for (size_t i = 0; i < count; i++) hashes[i] += block(key)[i] * factor;
          } else {
            constant += columns[key].first * factor;
          }
        }
        for (size_t i = 0; i < count; i++) {
          values[i] = history[(hashes[i] + constant) >> (64 - KeyedHistory::kSlotBits)] += values[i];
        }
        history += kHistorySlots;
      }
      carried[index] = last;
      convert(index, values, count, out + index * stride + from);
    }
  }
  return zeros;
}

}  // namespace rhpc
