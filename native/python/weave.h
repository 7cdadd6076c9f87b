// Puts Python's frames in their place among the native ones, and drops the interpreter's own. Innermost first:
//
//   native    nanosleep  time_sleep  LOOP         call  extension  call  LOOP  Py_RunMain  __libc_start_main
//   Python                           rest  retry                         main
//   woven     nanosleep              rest  retry        extension        main
#pragma once
#include "python/reader.h"

namespace rhpc::python {

// `is_of_one_moment` is false if the thread may have moved on between the two. Native frames inside Python's outermost
// are then left out, since they could land under a line that never called them.
void Weave(const Interpreter& python, const PythonStack& frames, bool is_of_one_moment, Stack& scratch, Stack& stack);

// Puts the frames of another thread outside all of `stack`.
void AddAsCallers(const Interpreter& python, const PythonStack& frames, Stack& stack);

}  // namespace rhpc::python
