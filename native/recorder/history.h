// Keeps a span of the run in bounded memory: its stretches, and one reading of each gauge in each. Both grow coarser
// as they pass their bounds.
#pragma once
#include <map>
#include <vector>

#include "recorder/stretches.h"

namespace rhpc {

class History {
 public:
  explicit History(int64_t origin_real_ns) : origin_real_ns_(origin_real_ns) {}

  void Add(const StretchRow& row);
  void Add(const SampleRow& row);
  void CopyTo(Frame& frame) const;

  // Halves the bounds.
  void Shrink();

 private:
  int64_t LineAfter(int64_t ns, int64_t least_ns) const;
  void Join(const StretchRow& row);
  void Thin(const SampleRow& row);
  void KeepBounds();

  int64_t origin_real_ns_, stretch_ns_ = kLeastStretchNs, reading_ns_ = kLeastStretchNs;
  size_t most_stretches_ = 256, most_readings_ = 2048;
  std::vector<StretchRow> stretches_;
  std::vector<SampleRow> readings_;
  std::map<std::pair<int64_t, int64_t>, int64_t> next_reading_ns_;  // by gauge and agent
};

}  // namespace rhpc
