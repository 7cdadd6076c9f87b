#include "recorder/sample_totals.h"

#include <algorithm>

namespace rhpc {
namespace {

constexpr size_t kMostThreads = 32, kTotalsWithOffsets = 2048, kTotalsWithStacks = 8192;

}  // namespace

void SampleTotals::Add(StackSampleRow row) {
  if (threads_.size() < kMostThreads) threads_.insert(row.thread);
  if (!threads_.count(row.thread)) row.thread = 0;
  const auto key = [&] { return decltype(totals_)::key_type(row.thread, row.stack, row.offset, row.flags); };
  if (totals_.size() >= kTotalsWithOffsets && !totals_.count(key())) row.offset = 0;
  if (totals_.size() >= kTotalsWithStacks && !totals_.count(key())) row.stack = 0;
  Sum& sum = totals_.try_emplace(key(), Sum{row.start, row.end, 0}).first->second;
  sum = {std::min(sum.start, row.start), std::max(sum.end, row.end), sum.duration + row.duration};
}

void SampleTotals::CopyTo(Frame& frame) const {
  for (const auto& [key, sum] : totals_) {
    const auto [thread, stack, offset, flags] = key;
    frame.Add(StackSampleRow{sum.start, sum.end, thread, sum.duration, stack, offset, flags});
  }
}

}  // namespace rhpc
