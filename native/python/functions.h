// One PythonFunction for each file, name and first line, whichever thread meets it. It takes no lock.
#pragma once
#include <string_view>

#include "stacks/stack.h"

namespace rhpc::python {

// Once there are too many, or memory is short, all further ones are one function that says so.
const PythonFunction* FunctionNamed(std::string_view file, std::string_view name, int first_line);

}  // namespace rhpc::python
