#include "merge/causal_order.h"

namespace rhpc::replay {

bool CausalOrder::Add(const Event& event) {
  // The members of a meeting cannot be parted.
  if (event.flags & MomentFlag::kMeets) Flush();
  const auto is_due = [&](double ns) {
    return ns < event.ns || (ns == event.ns && event.kind >= MomentKind::kHostPost);
  };
  while (!early_.empty() && is_due(early_.begin()->first)) PutBackFirst(true);

  const size_t rank = event.track / tracks_per_rank_;
  if (event.IsEarly()) {
    early_.emplace(event.ns + event.length_ns, event);
  } else if (held_.count(rank) || (!event.Posts() && slots_.count(event.slot))) {
    held_[rank].push_back(event);
  } else {
    return false;
  }
  if (event.slot != 0) (event.Posts() ? slots_[event.slot].posts : slots_[event.slot].needs)++;
  if (!event.IsEarly() && held_[rank].size() == 1) Release(rank);
  return true;
}

void CausalOrder::Flush() {
  while (!early_.empty()) PutBackFirst(false);
}

void CausalOrder::PutBackFirst(bool is_its_time) {
  Event post = early_.extract(early_.begin()).mapped();
  // Before its time, nothing tells whether its rank was at work.
  if (!is_its_time) post.kind = MomentKind::kStreamPost;
  const size_t rank = post.track / tracks_per_rank_;
  held_[rank].push_back(post);
  if (held_[rank].size() == 1) Release(rank);
  // Those that are still held need each other in a circle, so one of the links is false.
  while (early_.empty() && !held_.empty()) Release(held_.begin()->first, true);
}

void CausalOrder::Release(size_t first_rank, bool by_force) {
  for (std::vector<size_t> ranks = {first_rank}; !ranks.empty();) {
    const auto held = held_.find(ranks.back());
    ranks.pop_back();
    if (held == held_.end()) continue;
    auto& [rank, events] = *held;
    for (; !events.empty(); events.pop_front(), by_force = false) {
      const Event& event = events.front();
      if (event.slot != 0) {
        Slot& slot = slots_.at(event.slot);
        const bool closes = event.flags & MomentFlag::kLast;
        if (!event.Posts() && !by_force && (slot.posts > 0 || (closes && slot.needs > 1))) {
          slot.ranks.push_back(rank);
          break;
        }
        (event.Posts() ? slot.posts : slot.needs)--;
        if (slot.posts == 0)
          for (const size_t other : std::exchange(slot.ranks, {})) ranks.push_back(other);
        if (slot.posts + slot.needs == 0) slots_.erase(event.slot);
      }
      take_(event);
    }
    if (events.empty()) held_.erase(held);
  }
}

}  // namespace rhpc::replay
