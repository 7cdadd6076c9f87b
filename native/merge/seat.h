// A process's place in a communicator, and how far it has got there.
#pragma once
#include <vector>

#include "merge/endpoint.h"

namespace rhpc {

struct Seat {
  // The same on every member, since an endpoint's partition follows from it.
  uint64_t key = 0;
  uint32_t communicator = 0;  // in the task's catalogue
  int32_t member = 0, size = 0;
  int32_t near_from = 0, near_to = 0;  // the members from one up to the other are known to be on its node
  bool is_rccl = false, matchable = false, holds_the_job = false;
  // Past the limit of communicators. `communicator` then stands for many, and only `key` tells them apart.
  bool folded = false;

  // Sequence numbers of its collectives, or 0: the last and the first that it was seen to post, the last that it
  // completed, and the first that it was inside when last heard of.
  uint32_t posted = 0, first_posted = 0, completed = 0, first_open = 0;
  uint64_t last_use = 0;
  // The end of its last collective that holds all members back.
  double in_step_ns = -kNever;
  // When it was last ready for a collective of each shape.
  std::vector<double> ready_by_shape;
};

inline void KeepFirst(uint32_t& first, uint32_t sequence) {
  if (first == 0 || sequence < first) first = sequence;
}

}  // namespace rhpc
