// `alignTime` of aggregator/model/align-time.ts, for millions of times. It gives the very same values.
#pragma once
#include <algorithm>
#include <vector>

#include "merge/endpoint.h"

namespace rhpc {

class Clock {
 public:
  // Where the correction is one straight line. It lasts until the next one's `from_ns`.
  struct Stretch {
    double from_ns, knot_ns, correction_ns, slope;
  };

  // There is at least one knot, and they rise.
  Clock(const std::vector<double>& knots_ns, const std::vector<double>& corrections_ns) {
    const size_t last = knots_ns.size() - 1;
    stretches_.push_back({-kNever, knots_ns.at(0), corrections_ns.at(0), 0});
    for (size_t at = 0; at <= last; at++) {
      const double slope =
          at == last ? 0 : (corrections_ns.at(at + 1) - corrections_ns[at]) / (knots_ns[at + 1] - knots_ns[at]);
      stretches_.push_back({knots_ns[at], knots_ns[at], corrections_ns[at], slope});
    }
    stretches_.push_back({kNever, 0, 0, 0});
    knots_per_ns_ = last == 0 ? 0 : last / (knots_ns[last] - knots_ns[0]);
    near_ = 1;
  }

  // In place. What is infinite stays so.
  void AlignAll(double* times, size_t count) {
    for (size_t from = 0, to; from < count; from = to) {
      to = from + 1;
      const double ns = times[from];
      if (!(std::abs(ns) < 0x1p52)) continue;
      if (ns < stretches_[near_].from_ns || ns >= stretches_[near_ + 1].from_ns) MoveTo(ns);
      const Stretch stretch = stretches_[near_];
      const double from_ns = std::max(stretch.from_ns, -kMostSmallNs);
      const double until_ns = std::min(stretches_[near_ + 1].from_ns, kMostSmallNs);
      if (std::abs(ns) < kMostSmallNs && std::abs(stretch.correction_ns) < kMostSmallNs) {
        while (to < count && times[to] >= from_ns && times[to] < until_ns) to++;
        AlignSmall(stretch, times + from, to - from);
      } else {
        times[from] = std::floor(Raised(stretch, ns));
      }
    }
  }

 private:
  static constexpr double kMostSmallNs = 0x1p49;

  static double Raised(const Stretch& stretch, double ns) {
    return ns + (stretch.correction_ns + (ns - stretch.knot_ns) * stretch.slope) + 0.5;
  }

  // Adding 1.5 times 2^52 rounds a small number. Unlike `floor`, every processor does that to several at once.
  static void AlignSmall(const Stretch stretch, double* times, size_t count) {
    for (size_t at = 0; at < count; at++) {
      const double raised = Raised(stretch, times[at]), nearest = raised + 0x1.8p52 - 0x1.8p52;
      times[at] = nearest - (nearest > raised ? 1.0 : 0.0);
    }
  }

  // Knots are almost evenly spaced.
  void MoveTo(double ns) {
    near_ = std::clamp<double>((ns - stretches_[1].from_ns) * knots_per_ns_ + 1, 0, stretches_.size() - 2);
    while (ns < stretches_[near_].from_ns) near_--;
    while (ns >= stretches_[near_ + 1].from_ns) near_++;
  }

  std::vector<Stretch> stretches_;
  double knots_per_ns_;
  size_t near_;
};

}  // namespace rhpc
