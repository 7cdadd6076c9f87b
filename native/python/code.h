// From a frame's code object and instruction to a function and a line.
#pragma once
#include <string_view>

#include "python/interpreter.h"
#include "python/pages.h"
#include "stacks/stack.h"

namespace rhpc::python {

// As a frame has them. `instruction` is an address from 3.11, and an index before.
struct Position {
  uintptr_t code, instruction;
  int32_t copy;
};

struct SourceLine {
  const PythonFunction* function;  // null for the interpreter's own helper frames
  int line;
};

class CodeReader {
 public:
  CodeReader(const Interpreter& python, Pages& pages) : python_(python), layout_(*python.layout), pages_(pages) {}

  // Nothing if it makes no sense.
  std::optional<SourceLine> Read(const Position& position);

  // May answer from what was read a moment ago. Not for longer, since a code object's address can be used again.
  std::optional<SourceLine> Recall(const Position& position, int64_t now_ns);

 private:
  static constexpr size_t kMostLetters = 512, kRecentBits = 9;
  using TextBuffer = char[4 * kMostLetters];

  struct Recent {
    uintptr_t code, instruction;
    int64_t until_ns;
    SourceLine line;
  };

  bool IsA(uintptr_t object, uintptr_t type) { return pages_.At(object + layout_.object.type) == type; }
  int64_t OffsetInBytecode(const Position& position);
  std::string_view TextAt(uintptr_t text, TextBuffer& buffer);

  const Interpreter& python_;
  const Layout& layout_;
  Pages& pages_;
  TextBuffer file_, name_;
  Recent recent_[1 << kRecentBits] = {};
};

}  // namespace rhpc::python
