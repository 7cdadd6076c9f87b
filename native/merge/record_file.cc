#include "merge/record_file.h"

#include <utility>

namespace rhpc {

void RecordWriter::Add(const double* records, const int32_t* partitions, size_t count) {
  const size_t fields = fields_;
  for (size_t at = 0; at < count; at++, records += fields) {
    if (partitions[at] < 0) continue;
    const size_t partition = partitions[at], row = counts_.at(partition)++ % kBlockRows;
    if (!columns_[partition]) columns_[partition].reset(new double[fields * kBlockRows]);
    double* columns = columns_[partition].get();
    for (size_t field = 0; field < fields; field++) columns[field * kBlockRows + row] = records[field];
    if (row + 1 == kBlockRows) Pack(partition, kBlockRows);
  }
}

std::vector<size_t> RecordWriter::Close() {
  for (size_t partition = 0; partition < counts_.size(); partition++) {
    if (counts_[partition] % kBlockRows != 0) Pack(partition, counts_[partition] % kBlockRows);
  }
  spill_.Close();
  std::vector<size_t> counts(counts_.size() / sorts_);
  for (size_t at = 0; at < counts_.size(); at++) counts[at / sorts_] += counts_[at];
  return counts;
}

void RecordWriter::Pack(size_t partition, size_t rows) {
  constexpr size_t kFieldsAtOnce = 8;
  char block[1 + kFieldsAtOnce * kMostColumnBytes], *out = block;
  *out++ = rows;
  for (size_t field = 0; field < fields_;) {
    PutColumn(out, &columns_[partition][field * kBlockRows], rows);
    if (++field % kFieldsAtOnce == 0 || field == fields_)
      spill_.Add(partition / sorts_, block, std::exchange(out, block));
  }
}

void RecordReader::Open(std::vector<std::string> paths, size_t partition) {
  reader_.Open(std::move(paths));
  reader_.Load(partition, 1);
  next_ = reader_.data();
  end_ = next_ + (reader_.parts().empty() ? 0 : reader_.parts().back().to);
}

[[gnu::noinline]] size_t RecordReader::TakeBlock(size_t left, size_t fields, double* out) {
  if (next_ >= end_ && left > 0) throw std::runtime_error("a scratch file was cut short");
  if (next_ >= end_) return 0;
  const size_t rows = *next_++;
  if (rows == 0 || rows > std::min(left, kBlockRows)) throw std::runtime_error("a scratch file was changed");
  for (size_t field = 0; field < fields; field++) {
    TakeColumn(next_, rows, [=](size_t row, auto value) { out[row * fields + field] = value; });
  }
  return rows;
}

void RecordReader::Load(std::vector<std::string> paths, size_t partition, size_t count, size_t fields, double* out) {
  Open(std::move(paths), partition);
  for (size_t rows; (rows = TakeBlock(count, fields, out)) > 0; count -= rows) out += rows * fields;
}

void RecordReader::LoadSorted(std::vector<std::string> paths, size_t partition, size_t count, size_t fields,
                              double* out) {
  VisitSorted(
      std::move(paths), partition, count, fields, [](const double*) { return true; },
      [&](const double* record) {
        std::memcpy(out, record, fields * sizeof *out);
        out += fields;
      });
}

void RecordReader::Sort(size_t fields, double least, double most) {
  const double* records = unsorted_.data();
  spare_.resize(items_.size());
  const auto above_least = [least](double value) -> uint64_t {
    return static_cast<int64_t>(value - least < 0x1p62 ? value - least : 0x1p62);
  };
  const uint64_t span = above_least(most);
  for (int shift = 0; shift < 64 && span >> shift != 0; shift += 32) {
    uint32_t all = 0;
    for (Item& item : items_) all |= item.key = above_least(records[item.record * fields]) >> shift;
    if (all != 0) SortByKeys(all);
  }
}

// A radix sort, the lowest digit first, with digits as few and as short as the keys allow.
void RecordReader::SortByKeys(uint32_t used_bits) {
  constexpr int kMostDigitBits = 14;
  const int zeros = __builtin_ctz(used_bits), bits = 32 - __builtin_clz(used_bits) - zeros;
  const int digits = (bits + kMostDigitBits - 1) / kMostDigitBits, digit_bits = (bits + digits - 1) / digits;
  const uint32_t mask = (1u << digit_bits) - 1;
  std::vector<uint32_t> places(mask + 1);
  for (int shift = zeros; shift < zeros + bits; shift += digit_bits) {
    std::fill(places.begin(), places.end(), 0);
    for (const Item& item : items_) places[item.key >> shift & mask]++;
    uint32_t before = 0;
    for (uint32_t& place : places) before += std::exchange(place, before);
    for (const Item item : items_) spare_[places[item.key >> shift & mask]++] = item;
    items_.swap(spare_);
  }
}

}  // namespace rhpc
