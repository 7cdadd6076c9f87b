#include "recorder/tail.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "recorder/rows.h"

namespace rhpc {
namespace {

constexpr size_t kMostCommunicators = 128, kMostKeptTextBytes = 256 << 10;
constexpr int kMostHalvings = 8;

// Goes through frames from the newest, and chooses rows while there is room.
class Chooser {
 public:
  Chooser(bool keeps_events, int halvings) : most_text_bytes_(kMostKeptTextBytes >> halvings) {
    room_[SampleRow::kTable] = std::max(256 >> halvings, 32);
    if (!keeps_events) return;
    most_communicators_ = std::max<size_t>(kMostCommunicators >> halvings, 1);
    room_[CallRow::kTable] = 512 >> halvings;
    room_[MessageRow::kTable] = 2048 >> halvings;
    room_[CollectiveRow::kTable] = 1024 >> halvings;
    room_[KernelRow::kTable] = 256 >> halvings;
    room_[MemoryRow::kTable] = 64 >> halvings;
  }

  Choice Choose(const Frame& frame) {
    Choice choice;
    seen_texts_.assign(frame.text_count(), false);
    for (size_t table = 0; table < kTableCount; table++) {
      if (!BelongsToCall(table)) ChooseLatest(frame, table, choice[table]);
    }
    std::vector<size_t>& calls = choice[CallRow::kTable];
    ChooseLastCollectives(frame, calls);
    for (const size_t table : kTablesOfCalls) ChooseRowsOfCalls(frame.table(table), calls, room_[table], choice[table]);
    return choice;
  }

 private:
  void ChooseLatest(const Frame& frame, size_t table, std::vector<size_t>& rows) {
    const size_t end = frame.table(table).rows();
    size_t first = end - std::min(end, room_[table]);
    room_[table] -= end - first;
    size_t text_bytes = 0;
    for (size_t row = end; frame.text_bytes() > most_text_bytes_ && row-- > first;) {
      for (size_t column = 0; column < kTables[table].column_count; column++) {
        const size_t id = frame.table(table).value(column, row);
        if (kTables[table].columns[column].type != ColumnType::kText || seen_texts_[id]) continue;
        seen_texts_[id] = true;
        text_bytes += frame.text(id).size();
      }
      if (text_bytes > most_text_bytes_) first = row, room_[table] = 0;
    }
    rows.resize(end - first);
    std::iota(rows.begin(), rows.end(), first);
  }

  static void ChooseRowsOfCalls(const Table& table, const std::vector<size_t>& calls, size_t& room,
                                std::vector<size_t>& rows) {
    if (calls.empty() || table.rows() == 0) return;
    const uint64_t *call_of = table.column(0), lowest = calls.front();
    for (size_t row = table.rows(); row-- > 0 && rows.size() < room;) {
      if (call_of[row] >= lowest && IndexIn(calls, call_of[row]) < calls.size()) rows.push_back(row);
    }
    room -= rows.size();
    std::reverse(rows.begin(), rows.end());
  }

  void ChooseLastCollectives(const Frame& frame, std::vector<size_t>& calls) {
    std::vector<bool> seen(frame.text_count());
    const Table& collectives = frame.table(CollectiveRow::kTable);
    constexpr size_t kCommunicator = offsetof(CollectiveRow, communicator) / 8;
    const size_t first = collectives.may_vary(kCommunicator) || !collectives.rows() ? 0 : collectives.rows() - 1;
    for (size_t index = collectives.rows(); index-- > first && communicators_.size() < most_communicators_;) {
      if (seen[collectives.value(kCommunicator, index)]) continue;
      const auto row = frame.Get<CollectiveRow>(index);
      seen[row.communicator] = true;
      const bool has_call = static_cast<size_t>(row.call) < frame.table(CallRow::kTable).rows();
      if (!has_call || !communicators_.insert(frame.text(row.communicator)).second) continue;
      const auto next = std::lower_bound(calls.begin(), calls.end(), row.call);
      if (next == calls.end() || *next != static_cast<size_t>(row.call)) calls.insert(next, row.call);
    }
  }

  size_t most_text_bytes_, most_communicators_ = 0;
  std::array<size_t, kTableCount> room_{};
  std::vector<bool> seen_texts_;
  std::set<std::string_view> communicators_;
};

void SumOtherRows(const Frame& frame, const Choice& choice, Totals& totals, History& history) {
  totals.ForgetTextIds();
  for (size_t table = 0; table < kTableCount; table++) {
    size_t from = 0;
    for (const size_t row : choice[table]) {
      if (from < row) totals.Add(frame, table, from, row);
      from = row + 1;
    }
    totals.Add(frame, table, from, frame.table(table).rows());
  }
  const size_t older_readings = frame.table(SampleRow::kTable).rows() - choice[SampleRow::kTable].size();
  for (size_t row = 0; row < older_readings; row++) history.Add(frame.Get<SampleRow>(row));
  for (size_t row = 0; row < frame.table(StretchRow::kTable).rows(); row++) history.Add(frame.Get<StretchRow>(row));
}

}  // namespace

void Tail::Absorb(const Frame& frame) {
  empty_ &= frame.rows() == 0;
  Chooser chooser(keeps_events_, halvings_);
  const Choice newer = chooser.Choose(frame), older = chooser.Choose(latest_);
  next_.Clear();
  CopyRows(latest_, older, next_);
  CopyRows(frame, newer, next_);
  SumOtherRows(latest_, older, totals_, history_);
  SumOtherRows(frame, newer, totals_, history_);
  std::swap(latest_, next_);
}

void Tail::CopyTo(Frame& frame) const {
  history_.CopyTo(frame);
  CopyAllRows(latest_, frame);
  totals_.CopyTo(frame);
}

bool Tail::Shrink() {
  if (halvings_ == kMostHalvings) return false;
  halvings_++;
  Absorb(Frame());
  totals_.Shrink();
  history_.Shrink();
  return true;
}

void Tail::Clear() {
  empty_ = true;
  halvings_ = 0;
  latest_.Clear();
  totals_.Clear();
  history_ = History(origin_real_ns_);
}

}  // namespace rhpc
