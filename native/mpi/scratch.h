// A thread's room for calls with many requests. It grows to the longest list, so that later calls allocate nothing.
#pragma once
#include <vector>

#include "mpi/events.h"

namespace rhpc::mpi {

struct Scratch {
  std::vector<Handle> awaited;  // as last told to the background thread
  std::vector<Handle> started;
  std::vector<Status> statuses;
  std::vector<Outcome> outcomes;
};

// Not a thread_local object, which would be gone by the time that exit handlers call MPI.
extern __thread Scratch* thread_scratch [[gnu::tls_model("initial-exec")]];
Scratch& MakeThreadScratch();

inline Scratch& ThreadScratch() { return thread_scratch ? *thread_scratch : MakeThreadScratch(); }

template <typename Item>
Item* RoomFor(std::vector<Item>& items, size_t count) {
  if (items.size() < count) items.resize(count);
  return items.data();
}

}  // namespace rhpc::mpi
