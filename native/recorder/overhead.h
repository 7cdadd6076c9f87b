// What recording has cost the app so far: an estimate, which `npm run bench -- overhead-estimate` holds against the
// truth.
#pragma once
#include <cstdint>

namespace rhpc {

struct Effort {
  uint64_t start_ns, events, untimed_calls;
  uint64_t waited_ns;  // by the app's threads, for room in their rings
};

// For one of the recorder's own threads to call.
uint64_t EstimateOverheadNs(const Effort& effort);

}  // namespace rhpc
