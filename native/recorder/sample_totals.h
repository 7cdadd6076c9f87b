// Sums samples of stacks by thread and place, in bounded memory. The time stays exact past the bound: first new
// instructions count for their function, then new stacks for none.
#pragma once
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "format/frame.h"

namespace rhpc {

class SampleTotals {
 public:
  void Add(StackSampleRow row);
  void CopyTo(Frame& frame) const;

  // Halves the bound. What took longest keeps its place.
  void Shrink();

 private:
  struct Sum {
    int64_t start, end, duration;
  };

  std::vector<StackSampleRow> Rows() const;

  // The thread, stack, offset and flags.
  std::map<std::tuple<int32_t, uint32_t, uint32_t, int32_t>, Sum> totals_;
  std::set<int32_t> threads_;
  int halvings_ = 0;
};

}  // namespace rhpc
