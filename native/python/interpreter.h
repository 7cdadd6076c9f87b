// The CPython in this process: in the program, in a library that it links, or in one that it loads later.
#pragma once
#include <string>

#include "python/layout.h"
#include "stacks/stack.h"

namespace rhpc::python {

struct AddressRange {
  bool Contains(uintptr_t address) const { return address - begin < end - begin; }
  uintptr_t begin = 0, end = 0;
};

struct Interpreter {
  // An app may link Python and never start it. Without a layout, true only if the program is Python itself.
  bool HasStarted() const;

  // Only while the interpreter is known to stay loaded.
  uintptr_t ThisThreadsState() const { return reinterpret_cast<uintptr_t (*)()>(this_threads_state)(); }

  bool IsMachinery(const StackFrame& frame) const {
    return frame.entry == evaluation_loop || own_code.Contains(frame.address);
  }

  std::string version;
  std::optional<Layout> layout;  // if its frames can be read

  std::string library;   // empty if it is part of the program
  AddressRange program;  // empty unless the program is Python itself

  uintptr_t runtime = 0, code_type = 0, text_type = 0, bytes_type = 0;
  uintptr_t evaluation_loop = 0, this_threads_state = 0;  // functions

  AddressRange own_code;  // empty where it is linked into an app
  AddressRange c_library;
  uintptr_t thread_id_in_pthread = 0;
};

// Null while there is none. The first that is found stays, and is never freed. Any thread may ask.
const Interpreter* FindInterpreter();

// Puts it in the process's info.
void Describe(const Interpreter& python);

}  // namespace rhpc::python
