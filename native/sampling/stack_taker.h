// Turns what the kernel tells of a thread into a stack of the tree. It belongs to the sampler's thread.
#pragma once
#include "stacks/tree.h"
#include "stacks/unwinder.h"

namespace rhpc {

class StackTaker {
 public:
  // As Unwinder::Unwind, with the stack in no tree yet.
  void Take(int thread, const Registers& registers, std::string_view copy);

  // For a thread of which the kernel tells nothing.
  void TakeUnseen(int thread);

  // The stack that was taken last.
  Whereabouts Keep(int flags = 0);

 private:
  void MarkCalls();

  Unwinder unwinder_{/*may_keep_files=*/true};
  Stack stack_;
};

}  // namespace rhpc
