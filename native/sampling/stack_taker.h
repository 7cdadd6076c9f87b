// Turns what the kernel tells of a thread into a stack of the tree. It belongs to the sampler's thread.
#pragma once
#include "python/samples.h"
#include "sampling/io_calls.h"
#include "stacks/tree.h"
#include "stacks/unwinder.h"

namespace rhpc {

class StackTaker {
 public:
  // Comes first. The stacks that are taken next get the Python frames that the thread has now. False if it has none.
  bool ReadPython(int thread) { return python_.Read(thread); }
  bool reads_python() const { return python_.IsReading(); }

  // As Unwinder::Unwind, with the stack in no tree yet. `is_late` if the thread ran on before ReadPython.
  void Take(const Registers& registers, std::string_view copy, bool is_late = false);

  // For a thread of which the kernel tells nothing: only Python's frames, or none at all.
  void TakeUnseen();
  void TakeNothing();

  // For a thread that runs in the kernel. False, with any stack, unless it is found reading or writing.
  bool TakeInIoCall(IoCallSearch& search);

  // Of the stack that was taken last.
  IoCall io_call() const { return io_call_; }

  // The stack that was taken last.
  Whereabouts Keep(int flags = 0);

 private:
  void MarkCalls();

  Unwinder unwinder_;
  python::SampleWeaver python_;
  Stack stack_;
  IoCall io_call_ = IoCall::kNone;
};

}  // namespace rhpc
