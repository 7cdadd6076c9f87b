// Starts and stops the SDK's services: for pauses, and for good once the SDK holds too much memory.
#pragma once
#include <cstdint>

#include "rocprofiler/declarations.h"

namespace rhpc::rocprofiler {

struct Contexts {
  sdk::Handle lasting;    // never stopped, and costs the SDK no memory
  sdk::Handle graphs;     // followed through pauses, or the numbers of their operations would slip
  sdk::Handle capturing;  // runs while a graph is being captured
  sdk::Handle unpaused;   // ranges must be followed through a pause
  sdk::Handle calls;
  sdk::Handle queues;  // the services for which the SDK steps between the app and the GPU's queues
  sdk::Handle counting;
};

Contexts CreateContexts();
void OpenGate(const Contexts& contexts, bool counting);

// False in a pause and past the cap. The parts in `queues` and `counting` have to ask, as those may run on.
bool IsGateOpen();

// Whether --max-sdk-memory has been reached.
bool IsSdkFull();

// Counts a call about graphs. Past --max-sdk-memory those may take a quarter as much again, and then this is false.
bool HasRoomForGraphCall();

// The SDK is ending, and must not be called again.
void RetireGate();

// The SDK keeps a small object for each correlation id and never frees it, so the newest id tells what it holds.
void WatchSdkMemory(uint64_t correlation);

}  // namespace rhpc::rocprofiler
