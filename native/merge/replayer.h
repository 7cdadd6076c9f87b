// Goes through the moments of tables/replay.ts in the order of the real run, for several scenarios at once. Each track
// has a shift in each scenario: how much later than in the real run it gets to where it is. All times are whole, so
// sums are exact. aggregator/store/addon.ts describes the arrays.
#pragma once
#include <cmath>
#include <map>

#include "merge/causal_order.h"
#include "merge/index_table.h"
#include "merge/record_file.h"
#include "merge/transfer_sums.h"
#include "replay_tables.h"

namespace rhpc::replay {

struct Rules {
  size_t ranks, tracks_per_rank, scenarios;
  const double* networks;
  const uint8_t* on_networks;
  const int32_t* first_rows;
  const double* ends_ns;
  const int32_t* exchanges;
  size_t places;
  const double *edits, *edits_end;
  // Where each gap of a thinned job starts and ends, in order.
  const double *gaps, *gaps_end;
  TransferRules transfers;

  // Without scenarios it only measures the work of the ranks that have rows, for which nobody need wait for anybody.
  bool Measures() const { return scenarios == 0; }
};

class Replayer {
 public:
  Replayer(const Rules& rules, double* tracks, double* shifts, const std::vector<double>& slots,
           const std::vector<double>& named);

  void Run(RecordReader& reader, std::vector<std::string> paths, size_t bucket, size_t count);
  // After the last bucket.
  void Finish();

  std::vector<double> Slots() const;
  std::vector<double> Named() const;
  // Of the work if that is measured, and else of the transfers.
  const std::vector<double>& cells() const { return rules_.Measures() ? cells_ : transfers_.cells(); }

 private:
  // What a track's latest stay has needed so far. One call can end many operations, and waits for the latest.
  struct Stay {
    double end_ns = NAN;
    int kind = 0;
    double ready_ns = 0, explained_ns = 0, transfer_ns = 0, local_ns = 0;
    Load load = {};
    const double* factors = nullptr;  // by scenario
  };

  void Take(Event event);
  uint64_t NameWork(size_t track, uint64_t key);
  void Meet(const Event& event);
  void PostByKernel(const Event& event);
  void EndStay(const Event& event);
  void EndKernels(const Event& event, const double* slot);
  double KnownFrom(double ns) const;
  void WorkUntil(size_t track, double ns, uint32_t key);
  void Work(size_t track, size_t row, uint32_t key, double ns);
  void AddCell(size_t row, uint32_t key, double sum_ns, double longest_ns);
  void Post(size_t track, double ns, double ready_ns, double* slot);
  void Need(const Event& event, size_t track, const double* slot);
  void Book(size_t track);
  double TransferNs(size_t scenario, size_t track, double end_ns, const Stay& stay) const;
  size_t RankOf(size_t track) const { return rules_.tracks_per_rank == 1 ? track : track / rules_.tracks_per_rank; }
  double* SlotFor(uint64_t id);
  double* Use(size_t track);

  const Rules rules_;
  double *const tracks_, *const shifts_;
  std::vector<Stay> stays_;
  std::vector<uint8_t> has_rows_;            // by track
  std::vector<int32_t> rows_;                // by rank: the row of its latest work
  std::vector<const double*> edits_of_row_;  // and one more
  CausalOrder order_;
  // A slot is the latest post in the real run, and then in each scenario.
  IndexTable slot_of_id_;
  std::vector<double> slots_, meeting_;
  std::vector<size_t> free_slots_;
  std::vector<Event> members_;
  std::map<std::pair<size_t, uint32_t>, double> named_;
  IndexTable cell_of_id_;
  std::vector<double> cells_;
  TransferSums transfers_;
};

}  // namespace rhpc::replay
