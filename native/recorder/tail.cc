#include "recorder/tail.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace rhpc {
namespace {

constexpr size_t kMostCommunicators = 128, kMostKeptTextBytes = 256 << 10;

// Both have the row of their call as first column.
constexpr size_t kTablesOfCalls[] = {MessageRow::kTable, CollectiveRow::kTable};

// For each table, the rows that stay, rising.
using Choice = std::array<std::vector<size_t>, kTableCount>;

bool BelongsToCall(size_t table) { return std::count(std::begin(kTablesOfCalls), std::end(kTablesOfCalls), table); }

// The size if it is not among them. Most lie in an unbroken run at the end, which needs no search.
size_t IndexIn(const std::vector<size_t>& rising, size_t row) {
  const size_t guess = rising.size() - 1 - (rising.back() - row);
  if (guess < rising.size() && rising[guess] == row) return guess;
  const auto found = std::lower_bound(rising.begin(), rising.end(), row);
  return found != rising.end() && *found == row ? found - rising.begin() : rising.size();
}

// Goes through frames from the newest, and chooses rows while there is room.
class Chooser {
 public:
  Chooser() {
    room_[CallRow::kTable] = 512;
    room_[MessageRow::kTable] = 2048;
    room_[CollectiveRow::kTable] = 1024;
    room_[KernelRow::kTable] = 256;
    room_[MemoryRow::kTable] = 64;
    room_[SampleRow::kTable] = 256;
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
    for (size_t row = end; frame.text_bytes() > kMostKeptTextBytes && row-- > first;) {
      for (size_t column = 0; column < kTables[table].column_count; column++) {
        const size_t id = frame.table(table).value(column, row);
        if (kTables[table].columns[column].type != ColumnType::kText || seen_texts_[id]) continue;
        seen_texts_[id] = true;
        text_bytes += frame.text(id).size();
      }
      if (text_bytes > kMostKeptTextBytes) first = row, room_[table] = 0;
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
    for (size_t index = collectives.rows(); index-- > first && communicators_.size() < kMostCommunicators;) {
      if (seen[collectives.value(kCommunicator, index)]) continue;
      const auto row = frame.Get<CollectiveRow>(index);
      seen[row.communicator] = true;
      const bool has_call = static_cast<size_t>(row.call) < frame.table(CallRow::kTable).rows();
      if (!has_call || !communicators_.insert(frame.text(row.communicator)).second) continue;
      const auto next = std::lower_bound(calls.begin(), calls.end(), row.call);
      if (next == calls.end() || *next != static_cast<size_t>(row.call)) calls.insert(next, row.call);
    }
  }

  std::array<size_t, kTableCount> room_{};
  std::vector<bool> seen_texts_;
  std::set<std::string_view> communicators_;
};

void CopyRows(const Frame& from, const Choice& choice, Frame& to) {
  const std::vector<size_t>& calls = choice[CallRow::kTable];
  const size_t first_call = to.table(CallRow::kTable).rows();
  std::vector<uint32_t> new_ids(from.text_count());
  for (size_t table = 0; table < kTableCount; table++) {
    const bool belongs_to_call = BelongsToCall(table);
    to.CopyRows(table, from.table(table), choice[table], [&](size_t column, uint64_t value) -> uint64_t {
      if (belongs_to_call && column == 0) return first_call + IndexIn(calls, value);
      if (kTables[table].columns[column].type != ColumnType::kText || value == 0) return value;
      return new_ids[value] ? new_ids[value] : new_ids[value] = to.Intern(from.text(value));
    });
  }
}

void SumOtherRows(const Frame& frame, const Choice& choice, Totals& totals) {
  totals.ForgetTextIds();
  for (size_t table = 0; table < kTableCount; table++) {
    size_t from = 0;
    for (const size_t row : choice[table]) {
      if (from < row) totals.Add(frame, table, from, row);
      from = row + 1;
    }
    totals.Add(frame, table, from, frame.table(table).rows());
  }
}

}  // namespace

void Tail::Absorb(const Frame& frame) {
  if (!keeps_events_) return totals_.AddAll(frame);
  Chooser chooser;
  const Choice newer = chooser.Choose(frame), older = chooser.Choose(latest_);
  next_.Clear();
  CopyRows(latest_, older, next_);
  CopyRows(frame, newer, next_);
  SumOtherRows(latest_, older, totals_);
  SumOtherRows(frame, newer, totals_);
  std::swap(latest_, next_);
}

void Tail::CopyTo(Frame& frame) const {
  Choice all;
  for (size_t table = 0; table < kTableCount; table++) {
    all[table].resize(latest_.table(table).rows());
    std::iota(all[table].begin(), all[table].end(), 0);
  }
  CopyRows(latest_, all, frame);
  totals_.CopyTo(frame);
}

}  // namespace rhpc
