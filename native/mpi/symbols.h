// Finds the definitions that our exports stand in front of, also in a library that was loaded privately.
#pragma once
#include <atomic>

#include "mpi/tables.h"

namespace rhpc::mpi {

// The definition of `name` that the recorded MPI's callers would have got without us, or null.
void* FindDefinition(const char* name);

[[gnu::visibility("hidden")]] extern std::atomic<void*> next_definitions[kSymbolCount];
[[gnu::cold]] void* ResolveNext(unsigned symbol);

// Never null: where nothing defines the symbol, it is a function that returns an MPI error.
inline void* NextDefinition(unsigned symbol) {
  void* next = next_definitions[symbol].load(std::memory_order_relaxed);
  return __builtin_expect(next != nullptr, 1) ? next : ResolveNext(symbol);
}

// Whether the address is one of this library's.
bool IsOurs(const void* address);

// A quick test, which calls nothing. Every name that we export for MPI passes it.
inline bool LooksLikeMpi(const char* name) {
  if (name[0] == 'P') name++;
  return (name[0] == 'M' && name[1] == 'P' && name[2] == 'I') || (name[0] == 'm' && name[1] == 'p' && name[2] == 'i');
}

// kSymbolCount if we do not export it.
unsigned SymbolNamed(const char* name);

}  // namespace rhpc::mpi
