#include "sampling/stack_taker.h"

#include <algorithm>

namespace rhpc {

void StackTaker::Take(const Registers& registers, std::string_view copy, bool is_late) {
  unwinder_.Unwind(registers, copy, stack_);
  MarkCalls();
  python_.AddFrames(is_late, stack_);
}

void StackTaker::TakeUnseen() {
  TakeNothing();
  python_.AddFrames(false, stack_);
}

void StackTaker::TakeNothing() {
  stack_.size = 0;
  stack_.flags = 0;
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
