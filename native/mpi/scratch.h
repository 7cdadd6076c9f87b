// A thread's room for calls with many requests. It grows to the longest list, so that later calls allocate nothing.
#pragma once
#include <vector>

#include "base/per_thread.h"
#include "mpi/events.h"

namespace rhpc::mpi {

struct Scratch {
  size_t room = 0;              // for so many requests
  std::vector<Handle> awaited;  // as last told to the background thread
  std::vector<Handle> started;
  std::vector<Status> statuses;
  std::vector<Outcome> outcomes;
};

// Only after HasScratchFor.
inline Scratch& ThreadScratch() { return *PerThread<Scratch>::IfMade(); }

[[gnu::cold]] bool GrowScratch(size_t requests);

// False if there is no memory, and recording has then stopped.
inline bool HasScratchFor(size_t requests) {
  const Scratch* scratch = PerThread<Scratch>::IfMade();
  return __builtin_expect(scratch && scratch->room >= requests, 1) || GrowScratch(requests);
}

}  // namespace rhpc::mpi
