// A call stack as it is taken, before its frames are put in the tree.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string>

namespace rhpc {

// Never freed.
struct PythonFunction {
  std::string file, name;
  int first_line;
};

struct StackFrame {
  // A byte of the call that it is making, or the instruction at which it was stopped. Python: the line.
  uintptr_t address;
  uintptr_t entry;  // of the function; 0 if unknown
  // Its part of the thread's stack ends here, and its caller's begins. 0 if unknown.
  uintptr_t top;
  const PythonFunction* python;  // null for machine code
};

// Innermost first.
struct Stack {
  static constexpr size_t kMostFrames = 256;

  bool Add(const StackFrame& frame) {
    if (size == kMostFrames) return false;
    frames[size++] = frame;
    return true;
  }

  size_t size = 0;
  int flags = 0;  // SampleFlag bits
  StackFrame frames[kMostFrames];
};

}  // namespace rhpc
