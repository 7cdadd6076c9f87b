// Records of a few numbers each in scratch files, as blocks: a count of rows, then a packed column for each field.
#pragma once
#include <cmath>
#include <memory>
#include <stdexcept>

#include "merge/packing.h"
#include "merge/spill.h"

namespace rhpc {

class RecordWriter {
 public:
  // Like records pack better, so a partition may fill a block for each of several sorts. Only those of one sort keep
  // their order. `Add` then takes the partition times `sorts`, plus the sort.
  RecordWriter(const std::string& path, size_t partitions, size_t fields, size_t sorts)
      : fields_(fields),
        sorts_(sorts),
        spill_(path, partitions),
        counts_(partitions * sorts),
        columns_(partitions * sorts) {}

  // The records lie end to end. One whose partition is negative is left out.
  void Add(const double* records, const int32_t* partitions, size_t count);

  // Returns how many records each partition holds.
  std::vector<size_t> Close();

  size_t fields() const { return fields_; }

 private:
  void Pack(size_t partition, size_t rows);

  const size_t fields_, sorts_;
  SpillWriter spill_;
  std::vector<size_t> counts_;
  std::vector<std::unique_ptr<double[]>> columns_;  // by partition and sort: the block that it is filling
};

class RecordReader {
 public:
  // Lays the `count` records that these files hold of a partition end to end, in the order written.
  void Load(std::vector<std::string> paths, size_t partition, size_t count, size_t fields, double* out);

  // The same in order of their first fields, which are whole numbers. Equal ones keep their order.
  void LoadSorted(std::vector<std::string> paths, size_t partition, size_t count, size_t fields, double* out);

  // The same, but each that `wants` is true of is shown to `visit` where it lies.
  template <typename Wants, typename Visit>
  void VisitSorted(std::vector<std::string> paths, size_t partition, size_t count, size_t fields, Wants wants,
                   Visit visit) {
    if (count > UINT32_MAX) throw std::length_error("a partition of the merge is too large");
    if (unsorted_.size() < count * fields) unsorted_.resize(count * fields);
    const double* records = unsorted_.data();
    items_.resize(count);
    double least = INFINITY, most = -INFINITY;
    size_t kept = 0;
    Open(std::move(paths), partition);
    // A block is still in the processor's cache as it is looked at, and one that nobody wants is written over.
    for (size_t at = 0, rows; (rows = TakeBlock(count, fields, unsorted_.data() + at * fields)) > 0; count -= rows) {
      const size_t kept_before = kept;
      for (size_t record = at; record < at + rows; record++) {
        if (!wants(records + record * fields)) continue;
        items_[kept++].record = record;
        least = std::min(least, records[record * fields]);
        most = std::max(most, records[record * fields]);
      }
      if (kept > kept_before) at += rows;
    }
    items_.resize(count = kept);
    if (count > 0) Sort(fields, least, most);
    for (size_t at = 0; at < count; at++) {
      const double* ahead = records + items_[std::min(at + 16, count - 1)].record * fields;
      __builtin_prefetch(ahead);
      __builtin_prefetch(ahead + fields - 1);
      visit(records + items_[at].record * fields);
    }
  }

 private:
  struct Item {
    uint32_t key;  // 32 bits of its first field
    uint32_t record;
  };

  void Open(std::vector<std::string> paths, size_t partition);
  // Returns its rows, or 0 at the end. `left` records are still to come.
  size_t TakeBlock(size_t left, size_t fields, double* out);
  void Sort(size_t fields, double least, double most);
  void SortByKeys(uint32_t used_bits);

  SpillReader reader_;
  const char *next_ = nullptr, *end_ = nullptr;
  std::vector<double> unsorted_;
  std::vector<Item> items_, spare_;
};

// Its buffers are large, so each thread has one.
inline RecordReader& ThreadsReader() {
  thread_local RecordReader reader;
  return reader;
}

}  // namespace rhpc
