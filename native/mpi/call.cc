#include "mpi/call.h"

#include <unwind.h>

namespace rhpc::mpi {
namespace {

// True only if the stack can be walked past the recorded call's place without meeting it.
bool StackLacksRecordedCall() {
  bool lacks = false;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* lacks) {
        if (_Unwind_GetCFA(context) <= reinterpret_cast<uintptr_t>(thread_state.frame)) return _URC_NO_REASON;
        *static_cast<bool*>(lacks) = _Unwind_GetIP(context) != reinterpret_cast<uintptr_t>(thread_state.frame_return);
        return _URC_END_OF_STACK;
      },
      &lacks);
  return lacks;
}

}  // namespace

__thread ThreadState thread_state;

// On x86-64 and AArch64 alike the stack grows down, and a frame's second word is its return address. An abandoned
// frame is mostly no longer above us, or has been written over. Walking the stack settles the rest, and is spared the
// PMPI_ calls, which other tools and MPI-IO make all the time.
[[gnu::no_sanitize_address]] bool IsNested(void* frame, unsigned symbol) {
  ThreadState& thread = thread_state;
  const bool looks_alive = frame < thread.frame && thread.frame[1] == thread.frame_word;
  if (looks_alive && (IsPmpiSymbol(symbol) || !StackLacksRecordedCall())) return true;
  if (thread.open_in) std::exchange(thread.open_in, nullptr)->Close(thread.open_mark);
  thread.frame = nullptr;
  return false;
}

}  // namespace rhpc::mpi
