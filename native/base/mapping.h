// Address space for the recorder's heaps and stacks.
#pragma once
#include <cstddef>

namespace rhpc {

// A multiple of the page size of every machine.
constexpr size_t kPageBytes = 64 << 10;

constexpr size_t WholePages(size_t bytes) { return (bytes + kPageBytes - 1) / kPageBytes * kPageBytes; }

// Zeroed memory that is never locked, even after the app's mlockall, above `guard_bytes` that cannot be touched. Both
// sizes are whole pages. Null if there is none to be had.
char* MapMemory(size_t bytes, size_t guard_bytes = 0);

}  // namespace rhpc
