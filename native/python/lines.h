// From a place in a function's bytecode to its line. CPython's Objects/lnotab_notes.txt and
// InternalDocs/code_objects.md describe the three kinds of table.
#pragma once
#include <optional>

#include "python/pages.h"

namespace rhpc::python {

// How many lines after the function's first the byte at `offset` of its bytecode belongs. Code without a line gets the
// one before it. Nothing if the table, of `bytes` at `table`, ends too early.
std::optional<int64_t> LinesAfterFirst(int minor, Pages& pages, uintptr_t table, size_t bytes, int64_t offset);

}  // namespace rhpc::python
