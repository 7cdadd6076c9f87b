// Records of a few numbers each in scratch files, as blocks: a count of rows, then a packed column for each field.
#pragma once
#include <memory>

#include "merge/packing.h"
#include "merge/spill.h"

namespace rhpc {

class RecordWriter {
 public:
  RecordWriter(const std::string& path, size_t partitions, size_t fields)
      : fields_(fields), spill_(path, partitions), counts_(partitions), columns_(partitions) {}

  // The records lie end to end. One whose partition is negative is left out.
  void Add(const double* records, const int32_t* partitions, size_t count);

  // Returns how many records each partition holds.
  std::vector<size_t> Close();

  size_t fields() const { return fields_; }

 private:
  void Pack(size_t partition, size_t rows);

  const size_t fields_;
  SpillWriter spill_;
  std::vector<size_t> counts_;
  std::vector<std::unique_ptr<double[]>> columns_;  // by partition: the block that it is filling
};

class RecordReader {
 public:
  // Lays the `count` records that these files hold of a partition end to end, in the order written.
  void Load(std::vector<std::string> paths, size_t partition, size_t count, size_t fields, double* out);

  // The same in order of their first fields, which are whole numbers. Equal ones keep their order.
  void LoadSorted(std::vector<std::string> paths, size_t partition, size_t count, size_t fields, double* out);

 private:
  struct Item {
    uint32_t key;  // 32 bits of its first field
    uint32_t record;
  };

  void SortByKeys(uint32_t most_key);

  SpillReader reader_;
  std::vector<double> unsorted_;
  std::vector<Item> items_, spare_;
};

}  // namespace rhpc
