#include "mpi/poll_sampler.h"

#include <algorithm>
#include <iterator>

namespace rhpc::mpi {
namespace {

// Timing polls that come less often costs about 2% at most.
constexpr int64_t kTightNs = 4000;
constexpr int kTightPollsFirst = 4;

// From one sample to the next. The stride is varied around that, so that it cannot keep step with the loop.
constexpr int64_t kSampleEveryNs = 40'000, kLongestStride = 1024;

// By a site's mean.
constexpr int64_t kRememberedSamples = 1024;

// Unexplained time is forgiven up to an eighth of the time that passes, and this much of that can be saved up. A
// virtual machine's interruptions alone come to a twelfth.
constexpr int64_t kDebtFactor = 8, kMostForgivenNs = 16'000'000;

// What timing adds to a poll, in clock reads. One of them falls between its two stamps.
constexpr int64_t kReadsForTiming = 3;

// All that is longer than a tight loop's run is alike, and must not overflow.
FineTicks Between(Ticks from, Ticks to) { return std::min<Ticks>(to - from, Ticks{1} << 40) * kFinePerTick; }

int64_t StrideAt(FineTicks period) {
  return std::clamp<int64_t>(kSampleEveryNs * MeasureClock().per_ns / period, 1, kLongestStride);
}

}  // namespace

Ticks PollSampler::EstimateStart(ThreadLog& log, const Site& site, Ticks end) {
  const Ticks start = std::max(last_end_, end - site.mean / kFinePerTick);
  if (log.IsAtBookmark()) EndRun(start);
  return start;
}

void PollSampler::Post(ThreadLog& log, const PollEvent& poll, const void* address, unsigned symbol) {
  Site* site = Find(address, symbol);
  const auto in_debt = [&] { return static_cast<int64_t>(poll.end) < in_debt_until_; };
  const bool tight = site && log.IsAtBookmark() && (run_ || !in_debt()) && Learn(*site, poll);
  if (!site) *(site = std::end(sites_) - 1) = {address, symbol, 0, nullptr, 0, 0, 0, nullptr};
  site->with_path = poll.site;
  if (site != sites_) std::rotate(sites_, site, site + 1);
  tight_polls_ = tight ? std::min(tight_polls_ + 1, kTightPollsFirst) : 0;
  last_end_ = poll.end;
  log.Post(poll);
  run_ = nullptr;
  if (tight_polls_ == kTightPollsFirst && sites_[0].period && !in_debt()) BeginRun(log);
  if (!run_) {
    for (Site& each : sites_) each.left = 0;
  }
  log.LeaveBookmark();
}

// Takes in a poll that followed on others. Returns whether they came in a tight loop.
bool PollSampler::Learn(Site& site, const PollEvent& poll) {
  const ClockMeasures& clock = MeasureClock();
  const int64_t weight = 1 + (run_ && site.count ? *site.count : 0);
  Site& pacer = run_ ? sites_[0] : site;
  const int64_t polls = 1 + (run_ ? EndRun(poll.start) : 0);
  const FineTicks span = Between(last_end_, poll.end) - kReadsForTiming * clock.per_read;
  if (span > polls * kTightNs * clock.per_ns) return false;
  const FineTicks period = std::max(kFinePerTick, span / polls);
  if (!pacer.period) pacer.period = period;
  const int64_t stride = StrideAt(pacer.period);
  // What is far out of line is left to the debt.
  pacer.period += (std::min(period, 2 * pacer.period + clock.per_read) - pacer.period) * polls / (polls + 4 * stride);
  const FineTicks length =
      std::clamp(Between(poll.start, poll.end) - clock.per_read, kFinePerTick, stride * pacer.period);
  site.sampled += weight * kFinePerTick - site.sampled * std::min(weight, stride) / (stride * kRememberedSamples);
  site.mean += (length - site.mean) * weight / (site.sampled / kFinePerTick);
  return true;
}

// Returns how many polls it counted.
int64_t PollSampler::EndRun(Ticks reached) {
  __atomic_store_n(&run_->reached, reached, __ATOMIC_RELAXED);
  int64_t polls = 0;
  for (const auto& site : run_->sites) polls += site.count;
  const int64_t unexplained = static_cast<int64_t>(reached - run_->start) - polls * run_->period / kFinePerTick;
  const int64_t all_saved = reached - kDebtFactor * kMostForgivenNs * MeasureClock().per_ns / kFinePerTick;
  in_debt_until_ = std::max(in_debt_until_, all_saved) + kDebtFactor * unexplained;
  return polls;
}

void PollSampler::BeginRun(ThreadLog& log) {
  UntimedPollsEvent event{last_end_, last_end_, sites_[0].period, 0, {}};
  for (size_t i = 0; i < kMostPollSites; i++) {
    const Site& site = sites_[i];
    if (site.sampled) event.sites[i] = {site.with_path, FunctionOf(site.symbol), site.mean, 0};
  }
  run_ = log.PostGrowing(event);
  for (size_t i = 0; run_ && i < kMostPollSites; i++) {
    Site& site = sites_[i];
    site.count = &run_->sites[i].count;
    if (site.left > 0 || !site.sampled) continue;
    random_ = random_ * 1664525 + 1013904223;
    site.left = StrideAt(event.period) * (random_ + (int64_t{1} << 31)) >> 32;
  }
}

}  // namespace rhpc::mpi
