// The wrappers' side of graphs: a back end keeps the operations that are captured, and brings them back at each launch.
#pragma once
#include <atomic>

#include "rccl/event.h"

namespace rhpc::rccl {

// Set only while some stream is being captured.
[[gnu::visibility("hidden")]] extern std::atomic<CaptureHook> capture_hook;

// Whether the operation went into a graph, and so does not run now.
[[gnu::cold]] bool IsCaptured(Event event);

// Host::replay_rccl.
int64_t Replay(const CapturedOperation* operations, size_t count, int64_t links);

}  // namespace rhpc::rccl
