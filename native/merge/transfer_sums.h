// Sums up the transfers that a replay goes through, by their `TransferKey` of tables/replay.ts, and knows how much
// faster each scenario makes them. All figures are whole, so the sums do not depend on their order.
#pragma once
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "merge/index_table.h"
#include "replay_tables.h"

namespace rhpc::replay {

struct TransferRules {
  const uint8_t* groups;
  double bin_ns, judged_from_ns, judged_until_ns;
  bool only_judged;
  const double *factors, *factors_end;
};

inline double BytesOf(uint32_t flags) {
  const uint32_t bits = flags >> MomentFlag::kSizeShift << ReplayLimit::kLostSizeBits;
  float bytes;
  std::memcpy(&bytes, &bits, sizeof bytes);
  return bytes;
}

// What one stay moves.
struct Load {
  double bytes, end_ns, ns;
  uint32_t place, operations, flags;
  bool is_watched;

  void Add(uint32_t more_flags, uint32_t its_place, double its_end_ns, double ns_so_far) {
    ns = std::max(0.0, ns_so_far);
    if (!(more_flags & (MomentFlag::kSmall | MomentFlag::kLarge))) return;
    place = its_place;
    end_ns = its_end_ns;
    operations++;
    flags |= more_flags;
    is_watched |= !(more_flags & MomentFlag::kPartial);
  }

  bool IsTimed() const { return operations > 0; }
  bool IsSmall() const { return !(flags & MomentFlag::kLarge); }
};

class TransferSums {
 public:
  TransferSums(const TransferRules& rules, size_t scenarios) : rules_(rules), bins_per_ns_(1 / rules.bin_ns) {
    for (const double* row = rules.factors; row + scenarios < rules.factors_end; row += 1 + scenarios) {
      factors_of_key_.Add(1 + *row, row + 1 - rules.factors);
    }
  }

  bool IsJudged(const Load& load) const {
    return load.end_ns >= rules_.judged_from_ns && load.end_ns <= rules_.judged_until_ns;
  }

  // By scenario. Null where none changes it.
  const double* FactorsOf(const Load& load, size_t rank) const {
    if (rules_.factors == rules_.factors_end || !Counts(load)) return nullptr;
    const size_t at = factors_of_key_.Get(1 + KeyOf(load, rank));
    return at == IndexTable::kNone ? nullptr : rules_.factors + at;
  }

  void Add(const Load& load, size_t rank) {
    if (!Counts(load)) return;
    const uint64_t key = KeyOf(load, rank);
    size_t at = cell_of_key_.Get(1 + key);
    if (at == IndexTable::kNone) {
      cell_of_key_.Add(1 + key, at = cells_.size());
      cells_.resize(at + Transfers::kFields);
      cells_[at + Transfers::kKey] = key;
    }
    double* cell = &cells_[at];
    cell[Transfers::kStays]++;
    cell[Transfers::kOperations] += load.operations;
    cell[Transfers::kPartial] += !load.is_watched;
    cell[Transfers::kBytes] += load.bytes;
    cell[Transfers::kNs] += load.ns;
    cell[Transfers::kLogs] += LogOf(load.ns);
  }

  const std::vector<double>& cells() const { return cells_; }

 private:
  bool Counts(const Load& load) const { return load.IsTimed() && (!rules_.only_judged || IsJudged(load)); }

  // A double's bits are its logarithm, with straight lines between the powers of two.
  static int64_t LogOf(double value) {
    int64_t bits;
    value = std::max(value, 1.0);
    std::memcpy(&bits, &value, sizeof bits);
    return (bits - (int64_t{1023} << 52)) / ((int64_t{1} << 52) / ReplayLimit::kLogUnit);
  }

  uint64_t KeyOf(const Load& load, size_t rank) const {
    const int64_t size = std::min<int64_t>(63, LogOf(2 * load.bytes) / ReplayLimit::kLogUnit);
    const uint64_t key =
        uint64_t{load.place} * TransferKey::kPlace + size * TransferKey::kSize + load.IsSmall() * TransferKey::kSmall;
    if (!(load.flags & MomentFlag::kFar)) return key;
    const int64_t bin = std::clamp<int64_t>(load.end_ns * bins_per_ns_, 0, TransferKey::kGroup - 1);
    return key + TransferKey::kFar + rules_.groups[rank] * TransferKey::kGroup + bin;
  }

  const TransferRules rules_;
  const double bins_per_ns_;
  IndexTable factors_of_key_, cell_of_key_;
  std::vector<double> cells_;
};

}  // namespace rhpc::replay
