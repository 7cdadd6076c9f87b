#include "sampling/stack_taker.h"

#include <algorithm>

namespace rhpc {
namespace {

constexpr size_t kIoCallDepth = 3;

}  // namespace

void StackTaker::Take(const Registers& registers, std::string_view copy, bool is_late) {
  unwinder_.Unwind(registers, copy, stack_);
  MarkCalls();
  // The system call itself may be a few functions further in.
  io_call_ = IoCall::kNone;
  for (size_t depth = 0; depth < std::min(stack_.size, kIoCallDepth); depth++)
    io_call_ = std::max(io_call_, IoCallAt(stack_.frames[depth].entry));
  python_.AddFrames(is_late, stack_);
}

bool StackTaker::TakeInIoCall(IoCallSearch& search) {
  unwinder_.RefreshCode();
  for (const Registers& registers : search.Candidates(unwinder_.code())) {
    unwinder_.Unwind(registers, {}, stack_);
    if (stack_.flags & SampleFlag::kCut) continue;
    Take(registers, {});
    return true;
  }
  return false;
}

void StackTaker::TakeUnseen() {
  TakeNothing();
  python_.AddFrames(false, stack_);
}

void StackTaker::TakeNothing() {
  stack_.size = 0;
  stack_.flags = 0;
  io_call_ = IoCall::kNone;
}

Whereabouts StackTaker::Keep(int flags) {
  stack_.flags |= flags;
  return StackTree::OfProcess().AddSample(stack_, unwinder_.code());
}

void StackTaker::MarkCalls() {
  const Module* own = unwinder_.code().ModuleAt(reinterpret_cast<uintptr_t>(&ReadMemory));
  const auto is_own = [&](const StackFrame& frame) { return frame.address - own->begin < own->end - own->begin; };
  if (own && std::any_of(stack_.frames, stack_.frames + stack_.size, is_own)) stack_.flags |= SampleFlag::kInCall;
}

}  // namespace rhpc
