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
      if (old_sends_.size() == kMostSends) GiveUp(old_sends_, kMostSends / 2);
      const bool sends = !(slot.flags & (EndpointFlag::kReceive | EndpointFlag::kCollective));
      (sends ? old_sends_ : old_).insert_or_assign(slot.request, slot);
    }
    slot.request = request;
    return slot;
  }

  Draft* Find(int64_t request) {
    Draft& recent = ring_[request & (kRingSize - 1)];
    if (recent.request == request) return &recent;
    for (auto* old : {&old_sends_, &old_}) {
      if (const auto found = old->find(request); found != old->end()) return &found->second;
    }
    return nullptr;
  }

  // Of a send that is not found: it has been handed on already.
  bool WasGivenUp(int64_t request) const { return request != 0 && request <= last_given_up_; }

  void Close(Draft& draft) {
    const int64_t request = draft.request;
    if (&draft == &ring_[request & (kRingSize - 1)]) {
      draft.request = 0;
    } else {
      old_sends_.erase(request);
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
    for (auto* old : {&old_sends_, &old_}) GiveUp(*old, old->size());
    for (Draft& draft : ring_) {
      if (draft.request != 0) give_up_(draft);
      draft.request = 0;
    }
  }

 private:
  // A send may never be completed, and is matched without its end. The others are as many as the app held at once.
  static constexpr size_t kRingSize = 512, kMostSends = 1 << 18;

  void GiveUp(std::map<int64_t, Draft>& old, size_t count) {
    for (; count > 0; count--, old.erase(old.begin())) {
      last_given_up_ = old.begin()->first;
      give_up_(old.begin()->second);
    }
  }

  std::function<void(Draft&)> give_up_;
  std::array<Draft, kRingSize> ring_;
  std::map<int64_t, Draft> old_sends_, old_;
  int64_t last_given_up_ = 0;
};

}  // namespace rhpc
