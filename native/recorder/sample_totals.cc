#include "recorder/sample_totals.h"

#include <algorithm>

namespace rhpc {
namespace {

constexpr size_t kMostThreads = 32, kTotalsWithOffsets = 2048, kTotalsWithStacks = 8192;

}  // namespace

void SampleTotals::Add(StackSampleRow row) {
  if (threads_.size() < std::max<size_t>(kMostThreads >> halvings_ / 2, 1)) threads_.insert(row.thread);
  if (!threads_.count(row.thread)) row.thread = 0;
  const auto key = [&] { return decltype(totals_)::key_type(row.thread, row.stack, row.offset, row.flags); };
  if (totals_.size() >= kTotalsWithOffsets >> halvings_ && !totals_.count(key())) row.offset = 0;
  if (totals_.size() >= kTotalsWithStacks >> halvings_ && !totals_.count(key())) row.stack = 0;
  Sum& sum = totals_.try_emplace(key(), Sum{row.start, row.end, 0}).first->second;
  sum = {std::min(sum.start, row.start), std::max(sum.end, row.end), sum.duration + row.duration};
}

void SampleTotals::CopyTo(Frame& frame) const {
  for (const StackSampleRow& row : Rows()) frame.Add(row);
}

void SampleTotals::Shrink() {
  std::vector<StackSampleRow> rows = Rows();
  std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) { return a.duration > b.duration; });
  halvings_++;
  totals_.clear();
  threads_.clear();
  for (const StackSampleRow& row : rows) Add(row);
}

std::vector<StackSampleRow> SampleTotals::Rows() const {
  std::vector<StackSampleRow> rows;
  for (const auto& [key, sum] : totals_) {
    const auto [thread, stack, offset, flags] = key;
    rows.push_back({sum.start, sum.end, thread, sum.duration, stack, offset, flags});
  }
  return rows;
}

}  // namespace rhpc
