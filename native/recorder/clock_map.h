// Ticks to CLOCK_BOOTTIME, whose rate NTP keeps changing.
//
// The map is a chain of straight pieces, continuous and never falling. The last piece is extended for as long as new
// anchors lie on it. When one does not, a piece joins the last point that was handed out to that anchor, and a new
// last piece starts there. So a tick keeps the time that it was once given, and is never far from the truth.
#pragma once
#include <vector>

#include "recorder/ticks.h"

namespace rhpc {

class ClockMap {
 public:
  ClockMap(uint64_t origin_boot_ns, Anchor first);

  // Makes the map good up to this anchor.
  void Extend(Anchor anchor);

  // Both count from the origin.
  int64_t FromBootNs(uint64_t boot_ns) const { return boot_ns - origin_boot_ns_; }
  int64_t FromTicks(Ticks ticks) {
    if (__builtin_expect(ticks - recent_.ticks >= recent_span_, false)) FindPiece(ticks);
    return recent_.At(ticks);
  }

 private:
  struct Piece {
    Ticks ticks;
    int64_t ns;
    double ns_per_tick;
    int64_t At(Ticks when) const { return ns + static_cast<int64_t>(static_cast<int64_t>(when - ticks) * ns_per_tick); }
  };

  [[gnu::cold]] void FindPiece(Ticks ticks);
  double SteadyRate(Anchor anchor);
  void Thin();

  Piece recent_{};
  Ticks recent_span_ = 0;
  uint64_t origin_boot_ns_;
  std::vector<Piece> pieces_;
  Ticks good_until_;
  Anchor rate_from_, next_rate_from_;
};

}  // namespace rhpc
