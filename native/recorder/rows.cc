#include "recorder/rows.h"

#include <algorithm>
#include <numeric>

namespace rhpc {

bool BelongsToCall(size_t table) { return std::count(std::begin(kTablesOfCalls), std::end(kTablesOfCalls), table); }

// Most lie in an unbroken run at the end, which needs no search.
size_t IndexIn(const std::vector<size_t>& rising, size_t row) {
  if (rising.empty()) return 0;
  const size_t guess = rising.size() - 1 - (rising.back() - row);
  if (guess < rising.size() && rising[guess] == row) return guess;
  const auto found = std::lower_bound(rising.begin(), rising.end(), row);
  return found != rising.end() && *found == row ? found - rising.begin() : rising.size();
}

const int64_t* EndsOf(const Frame& frame, size_t table) {
  for (size_t column = 0; column < kTables[table].column_count && frame.table(table).rows(); column++) {
    const ColumnType type = kTables[table].columns[column].type;
    if (type != ColumnType::kEnd && type != ColumnType::kTime) continue;
    return reinterpret_cast<const int64_t*>(frame.table(table).column(column));
  }
  return nullptr;
}

void CopyRows(const Frame& from, const Choice& choice, Frame& to) {
  const std::vector<size_t>& calls = choice[CallRow::kTable];
  const size_t first_call = to.table(CallRow::kTable).rows();
  std::vector<uint32_t> new_ids(from.text_count());
  for (size_t table = 0; table < kTableCount; table++) {
    if (choice[table].empty()) continue;
    const bool belongs_to_call = BelongsToCall(table);
    uint32_t converted = belongs_to_call;
    for (size_t column = 0; column < kTables[table].column_count; column++) {
      converted |= uint32_t{kTables[table].columns[column].type == ColumnType::kText} << column;
    }
    to.CopyRows(table, from.table(table), choice[table], converted, [&](size_t column, uint64_t value) -> uint64_t {
      if (belongs_to_call && column == 0) return first_call + IndexIn(calls, value);
      return new_ids[value] || value == 0 ? new_ids[value] : new_ids[value] = to.Intern(from.text(value));
    });
  }
}

void CopyAllRows(const Frame& from, Frame& to) {
  Choice all;
  for (size_t table = 0; table < kTableCount; table++) {
    all[table].resize(from.table(table).rows());
    std::iota(all[table].begin(), all[table].end(), 0);
  }
  CopyRows(from, all, to);
}

}  // namespace rhpc
