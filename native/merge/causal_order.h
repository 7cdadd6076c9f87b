// Mends the order of the replay's moments where the nodes' clocks put a host's post after the moment that needs it.
//
// Such a post is written before its time, and there it would split the stay that its rank is really still in. So it is
// put back to its own time, and until then all is held that needs it, or follows on a rank that is held.
#pragma once
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "replay_tables.h"

namespace rhpc::replay {

struct Event {
  int kind;
  double ns;
  size_t track;
  uint64_t slot;
  double length_ns;
  uint32_t flags;
  uint64_t key;
  uint32_t place = 0;

  bool IsEarly() const { return length_ns > 0 && kind == MomentKind::kHostPost; }
  bool Posts() const {
    return kind == MomentKind::kHostPost || kind == MomentKind::kStreamPost || kind == MomentKind::kKernelPost;
  }
};

class CausalOrder {
 public:
  // `take` is given the events that were held.
  CausalOrder(size_t tracks_per_rank, std::function<void(const Event&)> take)
      : tracks_per_rank_(tracks_per_rank), take_(std::move(take)) {}

  // Is asked of each event in the order written. If not, the caller takes it now.
  bool Holds(const Event& event) { return (!early_.empty() || event.IsEarly()) && Add(event); }

  // Holds nothing any longer.
  void Flush();

 private:
  struct Slot {
    size_t posts = 0, needs = 0;  // that are held
    std::vector<size_t> ranks;    // that stand at a need
  };

  bool Add(const Event& event);
  void PutBackFirst(bool is_its_time);
  void Release(size_t rank, bool by_force = false);

  const size_t tracks_per_rank_;
  const std::function<void(const Event&)> take_;
  std::multimap<double, Event> early_;        // by their own times
  std::map<size_t, std::deque<Event>> held_;  // by rank
  std::unordered_map<uint64_t, Slot> slots_;
};

}  // namespace rhpc::replay
