// Notices when a process has stood still for long enough that it may hang. A staged job's node then publishes its
// snapshot out of turn, so that the hang is told in seconds while a healthy job still costs few files.
#pragma once
#include <cstdint>

#include "format/frame.h"

namespace rhpc {

// For the collector: each frame of events, and each frame of the calls in progress.
void NoteProgress(const Frame& events, int64_t now_ns);
void NoteState(const Frame& state, int64_t now_ns);

// For any thread. True once for each wait, and for each silence, that has lasted so long.
bool TakeStandstill();

}  // namespace rhpc
