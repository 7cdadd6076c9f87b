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

  double posted = 0, completed = 0;
  // The end of its last collective that holds all members back.
  double in_step_ns = -kNever;
  // When it was last ready for a collective of each shape.
  std::vector<double> ready_by_shape;
};

}  // namespace rhpc
