#include "format/frame.h"

#include <algorithm>
#include <atomic>

namespace rhpc {
namespace {

constexpr size_t kFullTextBytes = 512 << 10;

// Columns are this much longer than a power of two, so that they do not all fall on the same cache sets.
constexpr size_t kStridePadding = 8;

}  // namespace

void Table::Grow(size_t columns) {
  const size_t stride = (stride_ ? 2 * (stride_ - kStridePadding) : 64) + kStridePadding;
  std::unique_ptr<uint64_t[]> values(new uint64_t[stride * columns]);
  for (size_t i = 0; i < columns; i++) {
    if (may_vary(i)) std::copy_n(columns_[i], rows_, values.get() + i * stride);
    columns_[i] = values.get() + i * stride;
  }
  values_ = std::move(values);
  stride_ = stride;
}

void Table::WriteOut(size_t index) const {
  std::fill_n(columns_[index], rows_, same_[index]);
  written_out_ |= 1u << index;
}

void Table::PutOther(size_t index, size_t at, uint64_t value) {
  if (rows_ == 1) {
    same_[index] = value;
    return;
  }
  WriteOut(index);
  columns_[index][at] = value;
}

Frame::Frame() {
  for (size_t table = 0; table < kTableCount; table++) tables_[table].lively_ = LivelyColumns(table);
  Clear();
}

size_t Frame::AddValues(size_t id, const void* values, size_t columns) {
  const size_t at = NewRow(id, columns);
  Table& table = tables_[id];
  for (size_t index = 0; index < columns; index++) {
    uint64_t value;
    std::memcpy(&value, static_cast<const char*>(values) + 8 * index, 8);
    table.PutValue(index, at, value, table.written_out_);
  }
  return at;
}

void Frame::AddRows(Table& table, size_t columns, size_t count) {
  while (table.stride_ < table.rows_ + count) table.Grow(columns);
  table.rows_ += count;
  table.plain_rows_ = 0;
  if (table.rows_ >= kFullRows) full_ = true;
}

void Frame::MakeRoom(Table& table, size_t columns) {
  if (table.rows_ == table.stride_) table.Grow(columns);
  table.plain_rows_ = std::min(table.stride_, kFullRows - 1);
  if (table.rows_ + 1 >= kFullRows) full_ = true;
}

void Frame::InternAnew(const Text& text) {
  text.id_ = Intern(text.value_);
  text.generation_ = generation_;
}

uint32_t& Frame::SlotOf(std::string_view wanted) {
  const size_t mask = text_slots_.size() - 1;
  size_t at = std::hash<std::string_view>{}(wanted)&mask;
  while (text_slots_[at] && text(text_slots_[at]) != wanted) at = (at + 1) & mask;
  return text_slots_[at];
}

uint32_t Frame::Intern(std::string_view added) {
  if (added.empty()) return 0;
  added = added.substr(0, kMaxTextBytes);
  uint32_t& slot = SlotOf(added);
  if (slot) return slot;
  const uint32_t id = slot = text_ends_.size();
  text_bytes_.append(added);
  text_ends_.push_back(text_bytes_.size());
  if (text_bytes_.size() >= kFullTextBytes) full_ = true;
  if (2 * text_count() > text_slots_.size()) {
    text_slots_.assign(4 * text_slots_.size(), 0);
    for (uint32_t known = 1; known < text_count(); known++) SlotOf(text(known)) = known;
  }
  return id;
}

size_t Frame::rows() const {
  size_t rows = 0;
  for (const Table& table : tables_) rows += table.rows();
  return rows;
}

void Frame::Clear() {
  static std::atomic<uint64_t> generations{0};
  for (Table& table : tables_) table.Truncate(0);
  text_bytes_.clear();
  text_ends_.assign(1, 0);
  text_slots_.assign(256, 0);
  generation_ = ++generations;
  full_ = false;
}

}  // namespace rhpc
