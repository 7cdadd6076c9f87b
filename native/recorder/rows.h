// Copies some of a frame's rows into another, with their texts and the rows that belong to their calls.
#pragma once
#include <vector>

#include "format/frame.h"

namespace rhpc {

// For each table, the rows that are chosen, rising.
using Choice = std::array<std::vector<size_t>, kTableCount>;

// These have the row of their call as first column.
inline constexpr size_t kTablesOfCalls[] = {MessageRow::kTable, CollectiveRow::kTable, AccessRow::kTable};
bool BelongsToCall(size_t table);

// The size if it is not among them.
size_t IndexIn(const std::vector<size_t>& rising, size_t row);

// When each row of the table ended. Null if it has no rows or no times.
const int64_t* EndsOf(const Frame& frame, size_t table);

void CopyRows(const Frame& from, const Choice& choice, Frame& to);
void CopyAllRows(const Frame& from, Frame& to);

// The rows for which `wanted(table, end)`. One that has no time counts as ending last.
template <typename Wanted>
Choice ChooseByEnd(const Frame& frame, Wanted wanted) {
  Choice choice;
  const size_t calls = frame.table(CallRow::kTable).rows();
  const int64_t* const call_ends = EndsOf(frame, CallRow::kTable);
  for (size_t table = 0; table < kTableCount; table++) {
    const Table& rows = frame.table(table);
    const int64_t* const ends = EndsOf(frame, table);
    const bool of_call = BelongsToCall(table);
    for (size_t row = 0; row < rows.rows(); row++) {
      const size_t call = of_call ? rows.value(0, row) : calls;
      const bool chosen =
          call < calls ? wanted(CallRow::kTable, call_ends[call]) : wanted(table, ends ? ends[row] : INT64_MAX);
      if (chosen) choice[table].push_back(row);
    }
  }
  return choice;
}

}  // namespace rhpc
