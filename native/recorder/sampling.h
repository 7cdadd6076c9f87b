// What the session asks of the sampler of call stacks, which lies above it in sampling/.
#pragma once
#include <cstdint>

#include "recorder/sink.h"

namespace rhpc {

// On the app's thread. Throws if there can be no thread for it.
void StartSampling();

// Lets it settle its accounts and end. Safe in a signal handler.
void FinishSampling(int64_t most_ns);

// On the collector: the samples since the last call, and each thread's latest stack.
void AddSamples(Sink& sink);
void AddLatestStacks(Sink& sink);

}  // namespace rhpc
