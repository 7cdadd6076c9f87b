// From a thread's registers and stack to its frames. No content of either can make it crash or loop.
//
// The tables do not always serve. Of a blocked thread the kernel tells only the stack pointer, while unoptimised code
// counts from the frame pointer; and hand-written or generated code has wrong tables or none. The unwinder then
// searches the stack for the return address. A stack is full of old ones, so it takes a word only if that follows a
// call of this very function, or follows some call and leads by the tables alone to the thread's first function.
#pragma once
#include "stacks/code_map.h"
#include "stacks/memory.h"
#include "stacks/stack.h"

namespace rhpc {

class Unwinder {
 public:
  // `copy` is the stack from its pointer on, as it was with these registers; none if the thread still stands there.
  // If given, `slots` gets the place of each frame's return address on the stack, or 0.
  void Unwind(const Registers& registers, std::string_view copy, Stack& stack, uintptr_t* slots = nullptr);

  const CodeMap& code() const { return code_; }
  void RefreshCode() { code_.Refresh(); }
  void CloseFiles() { code_.CloseFiles(); }

 private:
  struct Position {
    Registers registers;
    bool is_interrupted;  // otherwise its pc is a return address
    uintptr_t slot = 0;   // that held the pc

    uintptr_t instruction() const { return registers.pc - !is_interrupted; }
  };
  enum class Step { kTaken, kOutermost, kFailed };

  Step StepByTable(Position& position);
  std::optional<uintptr_t> TopOf(const UnwindRule& rule, const Registers& registers);
  bool StepBySearch(Position& position, uintptr_t function);
  bool LeadsToOutermost(Position position);

  CodeMap code_;
  StackMemory memory_;
  int trials_left_ = 0;
};

}  // namespace rhpc
