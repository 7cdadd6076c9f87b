// Pause and resume. Recording is on while the app has not paused it and, if there are collection periods, one is open.
#pragma once

#include "recorder/ticks.h"

namespace rhpc {

// For MPI_Pcontrol and ROCTx. Calls that start while paused leave no rows. An event whose `start` is 0 keeps them.
void SetPaused(bool paused);
bool IsPaused();

// The hook is called on each change, on the thread that makes it.
void AddPauseHook(void (*hook)(bool paused, void* data), void* data);

// For the recorder itself.

// Call it before the collector starts.
void StartPauses();
void ResetPausesInChild();

namespace pauses {
// The collector's view: no call that starts at or after this is in a pause.
[[gnu::visibility("hidden")]] extern Ticks resumed_at;
bool LookUp(Ticks ticks);
}  // namespace pauses

// On the collector.
int64_t PausedNs(int64_t now_ns);
inline bool MayBePaused(Ticks ticks) { return ticks < pauses::resumed_at; }
inline bool WasPaused(Ticks ticks) { return MayBePaused(ticks) && pauses::LookUp(ticks); }

}  // namespace rhpc
