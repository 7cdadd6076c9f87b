// Keeps this library in LD_PRELOAD when a script sets that to a library of its own, such as an allocator.
#pragma once
#include <alloca.h>

#include <cstddef>

namespace rhpc {

using Words = char* const*;

// The bytes that RestorePreload needs, or 0 if `variables` are to stay as they are. An empty list is left so, since
// that is how a tool is kept clear of all preloads.
size_t RoomToRestorePreload(Words variables);
Words RestorePreload(Words variables, void* room);

// Calls `exec` with the variables for the new program. It allocates nothing, so it may follow vfork.
template <typename Exec>
int WithOurPreload(Words variables, Exec exec) {
  const size_t bytes = RoomToRestorePreload(variables);
  return exec(bytes ? RestorePreload(variables, alloca(bytes)) : variables);
}

}  // namespace rhpc
