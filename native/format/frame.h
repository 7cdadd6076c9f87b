// The rows and texts of one frame, gathered column by column until a FrameEncoder takes them.
#pragma once
#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "records.h"

namespace rhpc {

// A text that many rows use. It remembers its id in the frame that last used it, which saves hashing it again.
// Only the thread that fills frames may pass it to one.
class Text {
 public:
  Text() = default;
  explicit Text(std::string value) : value_(std::move(value)) {}
  const std::string& value() const { return value_; }

 private:
  friend class Frame;
  std::string value_;
  mutable uint64_t generation_ = 0;
  mutable uint32_t id_ = 0;
};

// The columns that nearly always vary, a bit each.
#define RHPC_COLUMN(Row, name) (1u << offsetof(Row, name) / 8)
constexpr uint32_t LivelyColumns(size_t table) {
  switch (table) {
    case CallRow::kTable:
      return RHPC_COLUMN(CallRow, start) | RHPC_COLUMN(CallRow, end) | RHPC_COLUMN(CallRow, name) |
             RHPC_COLUMN(CallRow, site) | RHPC_COLUMN(CallRow, bytes);
    case MessageRow::kTable:
      return RHPC_COLUMN(MessageRow, call) | RHPC_COLUMN(MessageRow, flags) | RHPC_COLUMN(MessageRow, sequence) |
             RHPC_COLUMN(MessageRow, request) | RHPC_COLUMN(MessageRow, peer) | RHPC_COLUMN(MessageRow, bytes);
    case CollectiveRow::kTable:
      return RHPC_COLUMN(CollectiveRow, call) | RHPC_COLUMN(CollectiveRow, sequence) | RHPC_COLUMN(CollectiveRow, link);
    default:
      return 0;
  }
}
#undef RHPC_COLUMN

// Many columns hold one value all through a frame. But for the lively ones, a column is written out only once it varies
// or is asked for whole, which keeps the others out of the cache and spares the encoder a look at them.
class Table {
 public:
  size_t rows() const { return rows_; }
  size_t stride() const { return stride_; }

  // If not, every row has the same value.
  bool may_vary(size_t index) const { return written_out_ >> index & 1; }

  uint64_t value(size_t index, size_t row) const { return may_vary(index) ? columns_[index][row] : same_[index]; }

  const uint64_t* column(size_t index) const {
    if (!may_vary(index)) WriteOut(index);
    return columns_[index];
  }

  void Truncate(size_t rows) {
    rows_ = rows;
    if (rows == 0) written_out_ = lively_;
  }

 private:
  friend class Frame;

  void Grow(size_t columns);
  void WriteOut(size_t index) const;
  [[gnu::cold]] void PutOther(size_t index, size_t at, uint64_t value);

  [[gnu::always_inline]] void PutValue(size_t index, size_t at, uint64_t value, uint32_t written_out) {
    if (__builtin_expect(written_out >> index & 1, false)) {
      columns_[index][at] = value;
    } else if (__builtin_expect(value != same_[index], false)) {
      PutOther(index, at, value);
    }
  }

  // While only the lively columns vary, one test does for all the others.
  template <typename Row, size_t... kIndices>
  [[gnu::always_inline]] void Put(size_t at, const Row& row, std::index_sequence<kIndices...>) {
    constexpr uint32_t lively = LivelyColumns(Row::kTable);
    const uint32_t written_out = written_out_;
    (..., (lively >> kIndices & 1 ? void(columns_[kIndices][at] = WordOf(row, kIndices)) : void()));
    const bool as_ever =
        written_out == lively && (... | (lively >> kIndices & 1 ? 0 : WordOf(row, kIndices) ^ same_[kIndices])) == 0;
    if (__builtin_expect(as_ever, true)) return;
    (..., (lively >> kIndices & 1 ? void() : PutValue(kIndices, at, WordOf(row, kIndices), written_out)));
  }

  template <typename Row>
  [[gnu::always_inline]] static uint64_t WordOf(const Row& row, size_t index) {
    uint64_t word;
    std::memcpy(&word, reinterpret_cast<const char*>(&row) + 8 * index, 8);
    return word;
  }

  size_t rows_ = 0;
  size_t plain_rows_ = 0;  // up to here, a row can be added without growing or filling the frame
  size_t stride_ = 0;
  uint32_t lively_ = 0;
  mutable uint32_t written_out_ = 0;  // a bit for each column
  std::array<uint64_t*, 32> columns_{};
  std::array<uint64_t, 32> same_{};  // the value of each that is not written out
  std::unique_ptr<uint64_t[]> values_;
};

class Frame {
 public:
  // A frame is worth encoding once a table has this many rows. It takes more, so that a call's rows stay together.
  static constexpr size_t kFullRows = 8192;

  Frame();

  // Both return the row's index in its table.
  template <typename Row>
  [[gnu::always_inline]] size_t Add(const Row& row) {
    static_assert(sizeof(Row) == Row::kColumns * 8 && Row::kColumns <= 32);
    const size_t index = NewRow(Row::kTable, Row::kColumns);
    Set(index, row);
    return index;
  }
  size_t AddValues(size_t table, const void* values, size_t columns);

  // Adds those rows of a table. A column whose bit is set in `converted` gets `convert(column, value)` for each value.
  template <typename Convert>
  void CopyRows(size_t id, const Table& from, const std::vector<size_t>& rows, uint32_t converted, Convert convert) {
    if (rows.empty()) return;
    Table& to = tables_[id];
    const size_t first = to.rows_, count = rows.size(), columns = kTables[id].column_count;
    const bool unbroken = rows.back() - rows.front() == count - 1;
    AddRows(to, columns, count);
    for (size_t column = 0; column < columns; column++) {
      const bool converts = converted >> column & 1;
      const auto value = [&](size_t at) {
        return converts ? convert(column, from.value(column, rows[at])) : from.value(column, rows[at]);
      };
      if (first == 0) to.same_[column] = value(0);
      if (!from.may_vary(column) && !to.may_vary(column) && value(0) == to.same_[column]) continue;
      if (!to.may_vary(column)) to.WriteOut(column);
      uint64_t* const out = to.columns_[column] + first;
      if (unbroken && !converts && from.may_vary(column)) {
        std::copy_n(from.columns_[column] + rows.front(), count, out);
      } else {
        for (size_t at = 0; at < count; at++) out[at] = value(at);
      }
    }
  }

  template <typename Row>
  Row Get(size_t index) const {
    uint64_t values[Row::kColumns];
#pragma GCC unroll 32
    for (size_t i = 0; i < Row::kColumns; i++) values[i] = tables_[Row::kTable].value(i, index);
    Row row;
    std::memcpy(static_cast<void*>(&row), values, sizeof row);
    return row;
  }

  template <typename Row>
  [[gnu::always_inline]] void Set(size_t index, const Row& row) {
    tables_[Row::kTable].Put(index, row, std::make_index_sequence<Row::kColumns>());
  }

  // The value for a text column. Ids hold until Clear(). A text is cut at kMaxTextBytes.
  uint32_t Intern(std::string_view text);
  uint32_t Intern(const Text& text) {
    if (__builtin_expect(text.generation_ != generation_, false)) InternAnew(text);
    return text.id_;
  }

  size_t text_count() const { return text_ends_.size(); }
  size_t text_bytes() const { return text_bytes_.size(); }
  std::string_view text(size_t id) const {
    const size_t from = id ? text_ends_[id - 1] : 0;
    return std::string_view(text_bytes_).substr(from, text_ends_[id] - from);
  }

  const Table& table(size_t index) const { return tables_[index]; }
  Table& table(size_t index) { return tables_[index]; }
  size_t rows() const;
  bool full() const { return full_; }
  void Clear();

 private:
  [[gnu::always_inline]] size_t NewRow(size_t table, size_t columns) {
    if (__builtin_expect(tables_[table].rows_ >= tables_[table].plain_rows_, false)) MakeRoom(tables_[table], columns);
    return tables_[table].rows_++;
  }
  void AddRows(Table& table, size_t columns, size_t count);
  [[gnu::cold]] void MakeRoom(Table& table, size_t columns);
  [[gnu::cold]] void InternAnew(const Text& text);
  uint32_t& SlotOf(std::string_view text);

  std::array<Table, kTableCount> tables_;
  std::string text_bytes_;
  std::vector<uint32_t> text_ends_;
  std::vector<uint32_t> text_slots_;  // open addressing; 0 is free
  uint64_t generation_ = 0;
  bool full_ = false;
};

}  // namespace rhpc
