// Spreads a budget over a run of unknown length, in windows that all ranks open together without talking.
//
// A window may open at each multiple of a period on the wall clock, and stays open until its allowance is spent.
// Periods are powers of two that grow with the process's age. So a rank that is older, or that leaves out windows to
// make the others longer, opens only windows that its peers open too; and a busier rank's window is the start of
// theirs.
#pragma once
#include <algorithm>
#include <cstdint>

namespace rhpc {

// All times are ages: nanoseconds since the process's origin.
class WallGrid {
 public:
  // The period is the largest power of two that fits `per_doubling` times into the age, and `least_ns` at first.
  constexpr WallGrid(int64_t origin_real_ns, int64_t least_ns, int64_t per_doubling)
      : origin_real_ns_(origin_real_ns), least_ns_(least_ns), per_doubling_(per_doubling) {}

  int64_t PeriodAt(int64_t ns) const {
    return int64_t{1} << (63 - __builtin_clzll(std::max(ns / per_doubling_, least_ns_)));
  }

  // The first line of the grid after `ns`. Each level leaves out every other line.
  int64_t After(int64_t ns, int level = 0) const {
    const int64_t period = PeriodAt(ns) << level;
    return ns + period - ((origin_real_ns_ + ns) & (period - 1));
  }

  bool IsLine(int64_t ns, int level) const { return After(ns - 1, level) == ns; }

 private:
  int64_t origin_real_ns_, least_ns_, per_doubling_;
};

class Windows : public WallGrid {
 public:
  static constexpr int64_t kLeastPeriodNs = int64_t{1} << 31, kPerDoubling = 8;

  explicit constexpr Windows(int64_t origin_real_ns) : WallGrid(origin_real_ns, kLeastPeriodNs, kPerDoubling) {}

  // What a window that opens at `ns` may spend of the budget that is `left`. It plans for a run of a week or two, and
  // always for four times the age. At a level above 0, a window has the allowance of those that are left out too.
  uint64_t Allowance(uint64_t left, int64_t ns, int level = 0) const {
    constexpr int kLastPeriodBit = 46, kLeastDoublings = 2;
    const int doublings = std::max(kLastPeriodBit + 1 - __builtin_ctzll(PeriodAt(ns)), kLeastDoublings);
    return std::min(left / (doublings * kPerDoubling) << level, left / 2);
  }
};

}  // namespace rhpc
