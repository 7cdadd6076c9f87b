// Spares a tight loop of fruitless polls its clock reads, which would cost more than the polls themselves.
//
//   timed  timed  timed  timed  timed | counted for about 40 µs | timed | counted for about 40 µs | timed …
//
// Each timed poll is posted as an event. Those between are only counted, in a growing event, and are taken to last as
// long as the timed ones of their call site do on average. Any other event of the thread ends such a run.
//
// A rare long poll would pass for time between polls. So what a run takes beyond its loop's usual pace is a debt, which
// the thread works off by timing every poll.
#pragma once
#include "mpi/events.h"

namespace rhpc::mpi {

class PollSampler {
 public:
  struct Site {
    const void* address;
    unsigned symbol;
    int64_t left;     // until the next sample
    uint64_t* count;  // in the run's event
    FineTicks mean;
    int64_t sampled;        // the polls that the mean stands for, times kFinePerTick
    FineTicks period;       // from one poll to the next, in the loop that it is part of
    const void* with_path;  // the site of its last timed poll
  };

  // Null if the poll that is about to be made must be timed.
  [[gnu::always_inline]] Site* Skip(const ThreadLog& log, const void* address, unsigned symbol) {
    Site* site = log.IsAtBookmark() ? Find(address, symbol) : nullptr;
    return site && --site->left >= 0 ? site : nullptr;
  }

  // For a skipped poll that found nothing. False if its run has been ended meanwhile.
  [[gnu::always_inline]] static bool Count(const ThreadLog& log, Site& site) {
    if (!log.IsAtBookmark()) return false;
    __atomic_store_n(site.count, *site.count + 1, __ATOMIC_RELAXED);
    return true;
  }

  // Skip and Count for the site that was timed last alone, which takes no search.
  Site& last_timed() { return sites_[0]; }
  [[gnu::always_inline]] bool SkipSame(const ThreadLog& log, const void* address, unsigned symbol) {
    const Site& site = sites_[0];
    return __builtin_expect(log.IsAtBookmark(), 1) && __builtin_expect(site.address == address, 1) &&
           __builtin_expect(site.symbol == symbol, 1) && --sites_[0].left >= 0;
  }
  [[gnu::always_inline]] bool CountSame(const ThreadLog& log) { return Count(log, sites_[0]); }

  // For a skipped poll that needs an event of its own after all. It ends the run.
  Ticks EstimateStart(ThreadLog& log, const Site& site, Ticks end);

  // For a timed poll that found nothing.
  void Post(ThreadLog& log, const PollEvent& poll, const void* address, unsigned symbol);

 private:
  Site* Find(const void* address, unsigned symbol) {
    for (Site& site : sites_) {
      if (site.address == address && site.symbol == symbol) return &site;
    }
    return nullptr;
  }

  bool Learn(Site& site, const PollEvent& poll);
  int64_t EndRun(Ticks reached);
  void BeginRun(ThreadLog& log);

  Site sites_[kMostPollSites];  // by when they were last timed
  int tight_polls_;             // timed ones in a row
  Ticks last_end_;
  UntimedPollsEvent* run_;  // good only while the log is at its bookmark
  int64_t in_debt_until_;
  uint32_t random_;
};

}  // namespace rhpc::mpi
