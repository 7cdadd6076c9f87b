// The operations of the groups that have not ended, as the recorder's thread has seen them. ncclGroupSimulateEnd ends a
// group without running it, and perhaps on one member alone, so its operations must give their numbers back.
#pragma once
#include "format/frame.h"

namespace rhpc::rccl {

// The group's latest operation has been added to `count`.
void NoteInGroup(int64_t link, int64_t& count);
void ForgetGroup(int64_t link);

// Also takes the group's messages and collectives out of the frame, and the bytes off their calls. Those that an
// earlier frame has are withdrawn by a row on `call`.
[[gnu::cold]] void UndoGroup(int64_t link, Frame& frame, size_t call);

}  // namespace rhpc::rccl
