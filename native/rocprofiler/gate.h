// Starts and stops the SDK's services: for pauses, and to spread --max-sdk-memory over the run.
//
// The SDK keeps a small object for each correlation id and never frees it, so the newest id tells what it holds. The
// first half of the budget is spent without a break, and the rest in the recorder's windows (base/windows.h).
#pragma once
#include <cstdint>

#include "rocprofiler/declarations.h"

namespace rhpc::rocprofiler {

struct Contexts {
  sdk::Handle lasting;  // never stopped, and costs the SDK no memory
  sdk::Handle calls;
  sdk::Handle queues;  // the services for which the SDK steps between the app and the GPU's queues
  sdk::Handle counting;
};

Contexts CreateContexts();
void OpenGate(const Contexts& contexts, bool counting);

// Another number each time that the gate opens. It is 0 in a pause, between windows, and once the budget is spent.
uint64_t GateOpening();

// The parts in `queues` and `counting` have to ask, as those may run on.
inline bool IsGateOpen() { return GateOpening() != 0; }

bool IsBetweenWindows();

// The SDK is ending, and must not be called again.
void RetireGate();

void WatchSdkMemory(uint64_t correlation);

// Times of CLOCK_BOOTTIME.
void NoteKernelEnded(int64_t enqueued_ns, int64_t start_ns);

}  // namespace rhpc::rocprofiler
