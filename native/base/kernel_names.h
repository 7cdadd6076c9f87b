// A kernel's symbol as rocprofv3 shows it.
#pragma once
#include <string>
#include <string_view>

namespace rhpc {

// `_Z5saxpyif.kd` gives `saxpy(int, float)`. A name that is not mangled only loses the `.kd`.
std::string Demangled(std::string_view symbol);

// `void ns::f<int>(int)` gives `f`.
std::string_view Truncated(std::string_view demangled);

}  // namespace rhpc
