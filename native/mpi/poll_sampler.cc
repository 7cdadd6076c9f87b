#include "mpi/poll_sampler.h"

#include <algorithm>
#include <iterator>

namespace rhpc::mpi {
namespace {

// Timing polls that come less often costs about 2% at most.
constexpr double kTightNs = 4000;
constexpr int kTightPollsFirst = 4;

// From one sample to the next. The stride is varied around that, so that it cannot keep step with the loop.
constexpr double kSampleEveryNs = 40'000, kLongestStride = 1024;

// By a site's mean.
constexpr double kRememberedSamples = 1024;

// Unexplained time is forgiven up to an eighth of the time that passes, and this much of that can be saved up. A
// virtual machine's interruptions alone come to a twelfth.
constexpr double kDebtFactor = 8, kMostForgivenNs = 16e6;

// What timing adds to a poll, in clock reads. One of them falls between its two stamps.
constexpr double kReadsForTiming = 3;

double StrideAt(double period) {
  return std::min(kSampleEveryNs * MeasureClock().ticks_per_ns / period, kLongestStride);
}

}  // namespace

Ticks PollSampler::EstimateStart(ThreadLog& log, const Site& site, Ticks end) {
  const Ticks start = std::max(last_end_, end - static_cast<Ticks>(site.mean_ticks()));
  if (log.IsAtBookmark()) EndRun(start);
  return start;
}

void PollSampler::Post(ThreadLog& log, const PollEvent& poll, unsigned symbol) {
  Site* site = Find(poll.site, symbol);
  const bool tight = site && log.IsAtBookmark() && (run_ || poll.end >= in_debt_until_) && Learn(*site, poll);
  if (!site) *(site = std::end(sites_) - 1) = {poll.site, symbol, 0, nullptr, 0, 0, 0};
  if (site != sites_) std::rotate(sites_, site, site + 1);
  tight_polls_ = tight ? std::min(tight_polls_ + 1, kTightPollsFirst) : 0;
  last_end_ = poll.end;
  log.Post(poll);
  run_ = nullptr;
  if (tight_polls_ == kTightPollsFirst && sites_[0].period && poll.end >= in_debt_until_) BeginRun(log);
  if (!run_) {
    for (Site& each : sites_) each.left = 0;
  }
  log.LeaveBookmark();
}

// Takes in a poll that followed on others. Returns whether they came in a tight loop.
bool PollSampler::Learn(Site& site, const PollEvent& poll) {
  const ClockMeasures& clock = MeasureClock();
  const double weight = 1 + (run_ && site.count ? *site.count : 0);
  Site& pacer = run_ ? sites_[0] : site;
  const double polls = 1 + (run_ ? EndRun(poll.start) : 0);
  const double period = std::max(1.0, (poll.end - last_end_ - kReadsForTiming * clock.read_ticks) / polls);
  if (period > kTightNs * clock.ticks_per_ns) return false;
  if (!pacer.period) pacer.period = period;
  const double stride = StrideAt(pacer.period);
  // What is far out of line is left to the debt.
  pacer.period += (std::min(period, 2 * pacer.period + clock.read_ticks) - pacer.period) * polls / (polls + 4 * stride);
  const double ticks = std::clamp(poll.end - poll.start - clock.read_ticks, 1.0, stride * pacer.period);
  const double kept = 1 - std::min(1.0, weight / stride) / kRememberedSamples;
  site.sampled_ticks = kept * site.sampled_ticks + weight * ticks;
  site.sampled_polls = kept * site.sampled_polls + weight;
  return true;
}

// Returns how many polls it counted.
double PollSampler::EndRun(Ticks reached) {
  __atomic_store_n(&run_->reached, reached, __ATOMIC_RELAXED);
  double polls = 0;
  for (const auto& site : run_->sites) polls += site.count;
  const double unexplained = static_cast<int64_t>(reached - run_->start) - polls * run_->period;
  const double all_saved = reached - kDebtFactor * kMostForgivenNs * MeasureClock().ticks_per_ns;
  in_debt_until_ = std::max(in_debt_until_, all_saved) + kDebtFactor * unexplained;
  return polls;
}

void PollSampler::BeginRun(ThreadLog& log) {
  UntimedPollsEvent event{last_end_, last_end_, sites_[0].period, 0, {}};
  for (size_t i = 0; i < kMostPollSites; i++) {
    const Site& site = sites_[i];
    if (site.sampled_polls) event.sites[i] = {site.address, FunctionOf(site.symbol), site.mean_ticks(), 0};
  }
  run_ = log.PostGrowing(event);
  for (size_t i = 0; run_ && i < kMostPollSites; i++) {
    Site& site = sites_[i];
    site.count = &run_->sites[i].count;
    if (site.left > 0 || !site.sampled_polls) continue;
    random_ = random_ * 1664525 + 1013904223;
    site.left = StrideAt(event.period) * (0.5 + random_ / 0x1p32);
  }
}

}  // namespace rhpc::mpi
