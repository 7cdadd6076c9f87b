// The readings that a node's ranks have in common: the use of the memory limit, and the NICs' counters.
#pragma once
#include <optional>
#include <vector>

#include "process/limits.h"
#include "process/nics.h"

namespace rhpc {

class NodeGauges {
 public:
  const Limits& limits() const { return limits_; }
  const Nics& nics() const { return nics_; }

  // Those that are due. The rank that `leads` its node reads the memory's use and the NICs each time, unless they
  // prove costly. All read the memory now and then, in case their limit is another.
  std::vector<SampleRow> Read(bool leads, bool last);

 private:
  Limits limits_;
  Nics nics_;
  std::optional<uint64_t> first_oom_kills_;
  uint64_t memory_due_ns_ = 0, kills_due_ns_ = 0, nics_due_ns_ = 0;
};

}  // namespace rhpc
