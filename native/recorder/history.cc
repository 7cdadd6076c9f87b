#include "recorder/history.h"

#include <algorithm>
#include <utility>

namespace rhpc {
namespace {

constexpr size_t kFewestStretches = 16;

constexpr int64_t StretchRow::*kSums[] = {
    &StretchRow::paused,       &StretchRow::in_calls,    &StretchRow::between_polls,
    &StretchRow::in_gpu_calls, &StretchRow::calls,       &StretchRow::operations,
    &StretchRow::kernels,      &StretchRow::gpu_compute, &StretchRow::gpu_communication};
static_assert(std::size(kSums) + 2 == StretchRow::kColumns);

}  // namespace

void History::Add(const StretchRow& row) {
  Join(row);
  KeepBounds();
}

void History::Add(const SampleRow& row) {
  Thin(row);
  KeepBounds();
}

void History::CopyTo(Frame& frame) const {
  for (const StretchRow& row : stretches_) frame.Add(row);
  for (const SampleRow& row : readings_) frame.Add(row);
}

void History::Shrink() {
  most_stretches_ = std::max(most_stretches_ / 2, kFewestStretches);
  most_readings_ /= 2;
  KeepBounds();
}

int64_t History::LineAfter(int64_t ns, int64_t least_ns) const {
  return WallGrid(origin_real_ns_, least_ns, kStretchesPerDoubling).After(ns);
}

void History::Join(const StretchRow& row) {
  if (stretches_.empty() || row.end > LineAfter(stretches_.back().start, stretch_ns_)) return stretches_.push_back(row);
  stretches_.back().end = row.end;
  for (const auto sum : kSums) stretches_.back().*sum += row.*sum;
}

void History::Thin(const SampleRow& row) {
  int64_t& next_ns = next_reading_ns_.try_emplace({row.gauge, row.agent}, INT64_MIN).first->second;
  if (row.time < next_ns) return;
  next_ns = LineAfter(row.time, reading_ns_);
  readings_.push_back(row);
}

void History::KeepBounds() {
  while (stretches_.size() > most_stretches_) {
    stretch_ns_ *= 2;
    for (const StretchRow& row : std::exchange(stretches_, {})) Join(row);
  }
  // A line of every grid may lie in the span, so each gauge can keep two readings.
  while (readings_.size() > std::max(most_readings_, 2 * next_reading_ns_.size())) {
    reading_ns_ *= 2;
    next_reading_ns_.clear();
    for (const SampleRow& row : std::exchange(readings_, {})) Thin(row);
  }
}

}  // namespace rhpc
