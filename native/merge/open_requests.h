// Operations that were posted and are not yet complete, by request id.
#pragma once
#include <array>
#include <functional>
#include <map>

#include "merge/seat.h"

namespace rhpc {

// An endpoint while its rows are being put together.
struct Draft : Endpoint {
  Seat* seat = nullptr;
  int64_t request = 0;
};

// Ids count up and most requests are brief, so a ring holds them; one that outstays a turn moves to a map.
class OpenRequests {
 public:
  // `give_up` gets the operations that will not be completed.
  explicit OpenRequests(std::function<void(Draft&)> give_up) : give_up_(std::move(give_up)) {}

  // `request` is not 0.
  Draft& Open(int64_t request) {
    Draft& slot = ring_[request & (kRingSize - 1)];
    if (slot.request != 0) {
      if (old_.size() == kMostOpen) GiveUpOldest(kMostOpen / 2);
      old_.insert_or_assign(slot.request, slot);
    }
    slot.request = request;
    return slot;
  }

  Draft* Find(int64_t request) {
    Draft& recent = ring_[request & (kRingSize - 1)];
    if (recent.request == request) return &recent;
    const auto found = old_.find(request);
    return found == old_.end() ? nullptr : &found->second;
  }

  void Close(Draft& draft) {
    const int64_t request = draft.request;
    if (&draft == &ring_[request & (kRingSize - 1)]) {
      draft.request = 0;
    } else {
      old_.erase(request);
    }
  }

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [request, draft] : old_) visit(draft);
    for (const Draft& draft : ring_) {
      if (draft.request != 0) visit(draft);
    }
  }

  void GiveUpAll() {
    GiveUpOldest(old_.size());
    for (Draft& draft : ring_) {
      if (draft.request != 0) give_up_(draft);
      draft.request = 0;
    }
  }

 private:
  static constexpr size_t kRingSize = 512, kMostOpen = 1 << 18;

  void GiveUpOldest(size_t count) {
    for (; count > 0; count--, old_.erase(old_.begin())) give_up_(old_.begin()->second);
  }

  std::function<void(Draft&)> give_up_;
  std::array<Draft, kRingSize> ring_;
  std::map<int64_t, Draft> old_;
};

}  // namespace rhpc
