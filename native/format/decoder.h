// Turns a compressed body back into texts and columns. It trusts nothing that it reads.
#pragma once
#include <array>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "format/prediction.h"
#include "records.h"

struct ZSTD_DCtx_s;

namespace rhpc {

struct DamagedFrame : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Results are views that hold until the next call. Bad input throws DamagedFrame.
class FrameDecoder {
 public:
  FrameDecoder();
  ~FrameDecoder();
  FrameDecoder(const FrameDecoder&) = delete;
  FrameDecoder& operator=(const FrameDecoder&) = delete;

  // An info frame's JSON, which is nested no deeper than a parser can afford.
  std::string_view DecodeInfo(std::string_view compressed);

  // Checks the frame's layout and finds its texts and tables. Tables that this release does not know are skipped.
  void OpenTables(std::string_view compressed);

  const std::vector<std::string_view>& texts() const { return texts_; }
  size_t rows(size_t table) const { return tables_[table].rows; }

  // Decodes a table's known columns, `stride` apart, as doubles: integers are exact up to 2^53. Times get `shift_ns`
  // added, a text becomes its entry in `text_ids`, and a column that the frame lacks is 0. Returns a bit for each
  // column of plain numbers that is all 0, and which it has therefore left unwritten.
  uint32_t DecodeTable(size_t table, const double* text_ids, double shift_ns, double* out, size_t stride);

 private:
  // A column as it lies in the body: what its prediction gets wrong, in planes of bytes over a base.
  struct Column {
    Prediction prediction = Prediction::kNone;
    uint32_t key_mask = 0;
    uint64_t first = 0, base = 0;
    size_t planes = 0;
    const uint8_t* bytes = nullptr;
  };
  struct Table {
    size_t rows = 0;
    std::array<Column, 32> columns;
  };

  std::string_view Decompress(std::string_view compressed);
  uint64_t TakeVarint();
  std::string_view TakeBytes(uint64_t count);
  void TakeTable();
  Column TakeColumn(size_t rows, size_t index);
  static bool IsConstant(const Column& column);
  static void Residuals(const Column& column, size_t rows, size_t from, size_t count, uint64_t* out);

  ZSTD_DCtx_s* zstd_;
  std::vector<char> body_;
  std::string_view unread_;
  std::vector<std::string_view> texts_;
  size_t used_values_ = 0;
  std::array<Table, kTableCount> tables_;
  std::vector<uint64_t> block_, histories_;
};

}  // namespace rhpc
