#include "format/encoder.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "format/prediction.h"

namespace rhpc {
namespace {

// A plane of timing noise with this many bytes pays for a zstd block, and so a Huffman table, of its own.
constexpr size_t kOwnBlockBytes = 1024;

size_t Checked(size_t result) {
  if (ZSTD_isError(result)) throw std::runtime_error(ZSTD_getErrorName(result));
  return result;
}

uint64_t Zigzag(int64_t value) { return static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63); }

bool IsConstant(const uint64_t* values, size_t rows) {
  return std::memcmp(values, values + 1, (rows - 1) * sizeof *values) == 0;
}

Prediction PredictionFor(ColumnSchema schema, bool constant, uint32_t varying_columns) {
  const ColumnType type = schema.type;
  if (type == ColumnType::kStart) return Prediction::kPreviousEnd;
  if (type == ColumnType::kEnd) return Prediction::kOwnStart;
  if (constant) return Prediction::kNone;
  if (type == ColumnType::kTime || type == ColumnType::kRising) return Prediction::kPreviousRow;
  if (type != ColumnType::kSequence) return Prediction::kNone;
  return schema.key_mask & varying_columns ? Prediction::kSameKey : Prediction::kPreviousRow;
}

// Compares and shuffles of 64-bit lanes, which the loops below live on, came to x86-64 only with AVX2.
#if defined(__x86_64__) && defined(__OPTIMIZE__)
template <typename Work>
[[gnu::target("avx2"), gnu::flatten]] void WithAvx2(Work work) {
  work();
}
template <typename Work>
void WithWidestVectors(Work work) {
  __builtin_cpu_supports("avx2") ? WithAvx2(work) : work();
}
#else
template <typename Work>
void WithWidestVectors(Work work) {
  work();
}
#endif

void Subtract(const uint64_t* from, const uint64_t* what, size_t count, uint64_t* __restrict out) {
  WithWidestVectors([=] {
    for (size_t i = 0; i < count; i++) out[i] = from[i] - what[i];
  });
}

// The usual numbers of keys get loops of their own.
void SubtractLastOfKey(const uint64_t* values, size_t count, KeyedHistory&& history, uint64_t* __restrict out) {
  const auto subtract = [&](auto keys) {
    for (size_t row = 0; row < count; row++)
      out[row] = values[row] - std::exchange(history.ForRow(row, keys), values[row]);
  };
  switch (const size_t keys = history.key_count()) {
    case 1:
      return subtract(std::integral_constant<size_t, 1>());
    case 2:
      return subtract(std::integral_constant<size_t, 2>());
    case 3:
      return subtract(std::integral_constant<size_t, 3>());
    default:
      return subtract(keys);
  }
}

std::pair<int64_t, int64_t> Range(const uint64_t* values, size_t count, int64_t seed) {
  std::pair<int64_t, int64_t> range;
  WithWidestVectors([=, &range] {
    int64_t least = seed, most = seed;
    for (size_t i = 0; i < count; i++) {
      least = std::min<int64_t>(least, values[i]);
      most = std::max<int64_t>(most, values[i]);
    }
    range = {least, most};
  });
  return range;
}

void SplitPlane(const uint64_t* values, size_t count, uint64_t base, int plane, char* __restrict out) {
  WithWidestVectors([=] {
    for (size_t i = 0; i < count; i++) out[i] = static_cast<char>((values[i] - base) >> 8 * plane);
  });
}

}  // namespace

FrameEncoder::FrameEncoder() : zstd_(ZSTD_createCCtx()) {
  if (!zstd_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(zstd_, ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(zstd_, ZSTD_c_windowLog, 17);
  ZSTD_CCtx_setParameter(zstd_, ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setParameter(zstd_, ZSTD_c_stableInBuffer, 1);
}

FrameEncoder::~FrameEncoder() { ZSTD_freeCCtx(zstd_); }

void FrameEncoder::EncodeInfo(std::string_view json, uint32_t index, int64_t now_ns, std::string& out) {
  Envelope envelope;
  envelope.kind = FrameKind::kInfo;
  envelope.index = index;
  envelope.first_ns = envelope.last_ns = now_ns;
  block_ends_.clear();
  Compress(envelope, json, out);
}

void FrameEncoder::EncodeTables(const Frame& frame, FrameKind::Value kind, uint32_t index, int64_t now_ns,
                                std::string& out) {
  Envelope envelope;
  envelope.kind = kind;
  envelope.index = index;
  envelope.rows = frame.rows();
  envelope.first_ns = envelope.last_ns = now_ns;
  body_.clear();
  block_ends_.clear();
  PutVarint(frame.text_count() - 1);
  for (size_t id = 1; id < frame.text_count(); id++) {
    PutVarint(frame.text(id).size());
    body_.append(frame.text(id));
  }
  size_t values = 0;
  for (size_t id = 0; id < kTableCount; id++) {
    const Table& table = frame.table(id);
    const TableSchema& schema = kTables[id];
    if (table.rows() == 0) continue;
    values += table.rows() * schema.column_count;
    if (values > kMaxFrameValues) throw std::length_error("a frame has too many rows");
    PutVarint(id);
    PutVarint(table.rows());
    PutVarint(schema.column_count);
    uint32_t varying = 0;
    for (size_t column = 0; column < schema.column_count; column++) {
      varying |= uint32_t{table.may_vary(column) && !IsConstant(table.column(column), table.rows())} << column;
      PutColumn(table, column, schema.columns[column], varying);
      if (!IsTime(schema.columns[column].type)) continue;
      const auto [first, last] = Range(table.column(column), table.rows(), now_ns);
      envelope.first_ns = std::min(envelope.first_ns, first);
      envelope.last_ns = std::max(envelope.last_ns, last);
    }
  }
  Compress(envelope, body_, out);
}

void FrameEncoder::PutVarint(uint64_t value) {
  for (; value >= 0x80; value >>= 7) body_.push_back(static_cast<char>(value | 0x80));
  body_.push_back(static_cast<char>(value));
}

void FrameEncoder::PutColumn(const Table& table, size_t index, ColumnSchema schema, uint32_t varying) {
  const size_t rows = table.rows();
  const bool constant = !(varying >> index & 1);
  const Prediction prediction = PredictionFor(schema, constant, varying);
  PutVarint(static_cast<uint64_t>(prediction));
  if (prediction == Prediction::kNone && constant) {
    // Any number of equal rows is stored as two are.
    const uint64_t pair[] = {table.value(index, 0), table.value(index, 0)};
    return PutResiduals(pair, std::min<size_t>(rows, 2), true, false);
  }
  const uint64_t* values = table.column(index);
  if (prediction == Prediction::kNone) return PutResiduals(values, rows, false, false);

  if (residuals_.size() < rows) residuals_.resize(rows);
  uint64_t* residuals = residuals_.data();
  if (prediction == Prediction::kOwnStart) {
    Subtract(values, table.column(index - 1), rows, residuals);
  } else if (prediction == Prediction::kSameKey) {
    const uint32_t key_mask = schema.key_mask & varying;
    PutVarint(key_mask);
    const uint64_t* const first_column = values - index * table.stride();
    SubtractLastOfKey(values, rows, KeyedHistory(first_column, table.stride(), key_mask), residuals);
  } else {
    residuals[0] = values[0];
    const uint64_t* above = prediction == Prediction::kPreviousEnd ? table.column(index + 1) : values;
    Subtract(values + 1, above, rows - 1, residuals + 1);
  }
  PutResiduals(residuals, rows, rows > 1 && IsConstant(residuals + 1, rows - 1), IsTime(schema.type));
}

// The first residual is often an absolute value, so it stands apart. The rest count from their least, and go out one
// byte of each at a time: like bytes end up together, which is what zstd needs.
void FrameEncoder::PutResiduals(const uint64_t* residuals, size_t rows, bool constant, bool noisy) {
  PutVarint(Zigzag(residuals[0]));
  if (rows == 1) return;
  const uint64_t* rest = residuals + 1;
  const size_t count = rows - 1;
  const auto [least, most] = Range(rest, constant ? 0 : count, rest[0]);
  const uint64_t span = static_cast<uint64_t>(most) - static_cast<uint64_t>(least);
  const int planes = span ? 8 - __builtin_clzll(span) / 8 : 0;
  PutVarint(Zigzag(least));
  PutVarint(planes);
  for (int plane = 0; plane < planes; plane++) {
    const size_t at = body_.size();
    body_.resize(at + count);
    SplitPlane(rest, count, least, plane, &body_[at]);
    if (!noisy || count < kOwnBlockBytes || plane >= 2) continue;
    if (plane == 0) block_ends_.push_back(at);
    block_ends_.push_back(body_.size());
  }
}

void FrameEncoder::Compress(Envelope envelope, std::string_view body, std::string& out) {
  if (body.size() > kMaxFrameBytes) throw std::length_error("a frame is too large");
  Checked(ZSTD_CCtx_reset(zstd_, ZSTD_reset_session_only));
  Checked(ZSTD_CCtx_setPledgedSrcSize(zstd_, body.size()));
  const size_t at = out.size();
  out.resize(at + sizeof envelope + ZSTD_compressBound(body.size()) + 8 * block_ends_.size());
  ZSTD_outBuffer output{&out[at + sizeof envelope], out.size() - at - sizeof envelope, 0};
  ZSTD_inBuffer input{body.data(), 0, 0};
  for (size_t end : block_ends_) {
    input.size = end;
    Checked(ZSTD_compressStream2(zstd_, &output, &input, ZSTD_e_flush));
  }
  input.size = body.size();
  if (Checked(ZSTD_compressStream2(zstd_, &output, &input, ZSTD_e_end)) != 0) {
    throw std::length_error("a frame outgrew its bound");
  }
  envelope.version = kFormatVersion;
  envelope.body_bytes = output.pos;
  envelope.check = envelope.Checksum();
  std::memcpy(&out[at], &envelope, sizeof envelope);
  out.resize(at + sizeof envelope + output.pos);
}

}  // namespace rhpc
