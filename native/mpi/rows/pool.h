// Objects that are used again rather than freed, and never move.
#pragma once
#include <deque>

namespace rhpc::mpi {

// An Item has an `Item* next_free`. One that comes back holds what it held.
template <typename Item>
class Pool {
 public:
  Item& Take() {
    if (__builtin_expect(!free_, false)) Grow();
    Item& taken = *free_;
    free_ = taken.next_free;
    return taken;
  }

  void Give(Item& item) {
    item.next_free = free_;
    free_ = &item;
  }

  // The free ones too.
  std::deque<Item>& all() { return items_; }

 private:
  [[gnu::noinline]] void Grow() { Give(items_.emplace_back()); }

  Item* free_ = nullptr;
  std::deque<Item> items_;
};

}  // namespace rhpc::mpi
