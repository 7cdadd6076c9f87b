// The C library's functions that read and write, on a thread's stack.
#pragma once
#include <unordered_map>

#include "stacks/code_map.h"
#include "stacks/registers.h"

namespace rhpc {

enum class IoCall {
  kNone,
  kOnAnything,  // a pipe or a socket as well
  kOnFile,
};

IoCall IoCallAt(uintptr_t function);

// The kernel tells no registers of a thread that runs inside it, but the stack stands still meanwhile. So the thread is
// in such a function if a return address from a call of it lies there, and leads on to the thread's first function.
class IoCallSearch {
 public:
  void NoteStackPointer(uintptr_t sp);

  // The registers at the start of each function that it may be in, innermost first.
  std::vector<Registers> Candidates(const CodeMap& code);

 private:
  uintptr_t last_sp_ = 0, lowest_sp_ = UINTPTR_MAX;
  std::unordered_map<uintptr_t, uintptr_t> callees_;  // by return address
};

}  // namespace rhpc
