// How much of a disk one process's trace may take. The ranks cannot talk, so each takes an equal part of what is free
// now. That shrinks as they and the app write, so together they end up with at most a ninth of what was free in detail,
// and never hold more than a third. The last megabyte is left alone.
#pragma once
#include <cstdint>
#include <string>

namespace rhpc {

struct DiskShare {
  // No share is smaller: it is about what totals alone need. With less for each, fewer ranks get one.
  static constexpr uint64_t kLeastBytes = 32 << 10;

  uint64_t detail_bytes = UINT64_MAX;  // the trace is thinned to stay under this
  uint64_t most_bytes = UINT64_MAX;    // past this, the detail that is there is given up
  uint64_t traces = UINT64_MAX;        // that there is room for
  const char* reason = "disk space";   // for `summed` in the trace's info

  static DiskShare None() { return {0, kLeastBytes, 0}; }
  void LimitTo(const DiskShare& other);
};

// By the free space, the user's and the group's quota where the kernel keeps them, and `ulimit -f`. The folder need not
// exist yet.
DiskShare MeasureDiskShare(std::string folder, uint64_t ranks);

}  // namespace rhpc
