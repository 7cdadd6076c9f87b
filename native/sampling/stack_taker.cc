#include "sampling/stack_taker.h"

#include <algorithm>

namespace rhpc {

void StackTaker::Take(int, const Registers& registers, std::string_view copy) {
  unwinder_.Unwind(registers, copy, stack_);
  MarkCalls();
}

void StackTaker::TakeUnseen(int) {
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
