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
    std::vector<bool> stays(frame.table(CallRow::kTable).rows());
    for (const size_t call : calls) stays[call] = true;
    for (const size_t table : kTablesOfCalls) {
      for (size_t row = frame.table(table).rows(); row-- > 0 && room_[table] > 0;) {
        const size_t call = frame.table(table).value(0, row);
        if (call >= stays.size() || !stays[call]) continue;
        choice[table].push_back(row);
        room_[table]--;
      }
    }
    for (std::vector<size_t>& rows : choice) {
      std::sort(rows.begin(), rows.end());
      rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    }
    return choice;
  }

 private:
  void ChooseLatest(const Frame& frame, size_t table, std::vector<size_t>& rows) {
    size_t text_bytes = 0;
    for (size_t row = frame.table(table).rows(); row-- > 0 && room_[table] > 0; room_[table]--) {
      rows.push_back(row);
      for (size_t column = 0; column < kTables[table].column_count; column++) {
        const size_t id = frame.table(table).value(column, row);
        if (kTables[table].columns[column].type != ColumnType::kText || seen_texts_[id]) continue;
        seen_texts_[id] = true;
        text_bytes += frame.text(id).size();
      }
      if (text_bytes > kMostKeptTextBytes) room_[table] = 1;
    }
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
      if (has_call && communicators_.insert(frame.text(row.communicator)).second) calls.push_back(row.call);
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
  std::vector<uint64_t> values;
  for (size_t table = 0; table < kTableCount; table++) {
    values.resize(kTables[table].column_count);
    for (const size_t row : choice[table]) {
      for (size_t column = 0; column < values.size(); column++) {
        uint64_t& value = values[column] = from.table(table).value(column, row);
        if (kTables[table].columns[column].type != ColumnType::kText || value == 0) continue;
        if (!new_ids[value]) new_ids[value] = to.Intern(from.text(value));
        value = new_ids[value];
      }
      if (BelongsToCall(table)) {
        values[0] = first_call + (std::lower_bound(calls.begin(), calls.end(), values[0]) - calls.begin());
      }
      to.AddValues(table, values.data(), values.size());
    }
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
