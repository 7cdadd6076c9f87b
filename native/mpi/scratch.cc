#include "mpi/scratch.h"

#include "recorder/with_memory.h"

namespace rhpc::mpi {

bool GrowScratch(size_t requests) {
  return WithMemory([requests] {
    if (!PerThread<Scratch>::Get()) throw std::bad_alloc();
    Scratch& scratch = ThreadScratch();
    scratch.awaited.reserve(requests);
    scratch.started.resize(requests);
    scratch.statuses.resize(requests + 1);
    scratch.outcomes.resize(requests);
    scratch.room = requests;
  });
}

}  // namespace rhpc::mpi
