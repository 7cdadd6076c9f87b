// The linker sends this library's calls of malloc and its kin here, those of its C++ runtime and zstd too. So nothing
// that the C library has allocated may be freed in this library.
//
// The C library's malloc would reserve 64 MB of address space for each of our threads. And with a heap of their own,
// our threads can finish the trace after the app has used up its memory, or has crashed inside malloc.
#pragma once
#include <new>

namespace rhpc {

// Sets aside what the recorder's threads usually need, before the app takes it.
void ReserveMemory();

// For the recorder's threads, which then never wait for a lock that a dying thread of the app holds.
void UseRecordersHeap();

bool KeepHeadroom();

// For allocations on the app's threads that can go on without end: for each thread, name or range. They fail while
// some memory is still free, so the few that are made once, and that nobody checks, never do.
template <typename Work>
bool IfMemoryAllows(Work work) {
  if (!KeepHeadroom()) return false;
  try {
    work();
  } catch (const std::bad_alloc&) {
    return false;
  }
  KeepHeadroom();
  return true;
}

}  // namespace rhpc
