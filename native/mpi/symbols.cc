// Nothing here allocates before it has the answer: a call must be passed on even when our memory has run out.
#include "mpi/symbols.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "backend/wrapped_library.h"
#include "mpi/destinations.h"
#include "process/loaded_object.h"
#include "recorder/keep_errno.h"
#include "recorder/recorder.h"

// The linker's names for the two ends of this library.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _end[];

namespace rhpc::mpi {
namespace {

// Its library then stays loaded, so that the address stays good. Returns the handle.
void* KeepLoaded(const void* address) {
  Dl_info library;
  return address && dladdr(address, &library) ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

void* FindInRecordedMpi(const char* name) {
  static std::atomic<void*> handle{nullptr};
  if (!handle) handle = KeepLoaded(RecordedMpi());
  return handle ? NextLookUp()(handle, name) : nullptr;
}

void* FindInAnyLibrary(const char* name) {
  void* address = nullptr;
  bool is_after_us = false;
  AnyObject([&](const LoadedObject& object) {
    if (is_after_us) address = object.Definition(name);
    is_after_us |= object.is_ours();
    return address != nullptr;
  });
  KeepLoaded(address);
  return address;
}

// An error in every family.
int Undefined() { return 16; }

}  // namespace

std::atomic<void*> next_definitions[kSymbolCount];

bool IsOurs(const void* address) { return address >= __ehdr_start && address < _end; }

unsigned SymbolNamed(const char* name) {
  const auto precedes = [](unsigned symbol, const char* other) { return std::strcmp(kSymbols[symbol], other) < 0; };
  const uint16_t* found = std::lower_bound(kSymbolsByName, std::end(kSymbolsByName), name, precedes);
  return found != std::end(kSymbolsByName) && std::strcmp(kSymbols[*found], name) == 0 ? *found : kSymbolCount;
}

void* FindDefinition(const char* name) {
  void* const global = dlsym(RTLD_NEXT, name);
  void* address = global && WasLoadedAtStart(global) ? global : FindInRecordedMpi(name);
  if (!address) address = global ? global : FindInAnyLibrary(name);
  dlerror();
  return address;
}

void* ResolveNext(unsigned symbol) {
  const KeepErrno keep_errno;
  void* address = PromisedDefinition(symbol);
  KeepLoaded(address);
  if (!address) address = FindDefinition(kSymbols[symbol]);
  if (!address) {
    Guarded([symbol] {
      Notice("undefined MPI function", std::string("the program called ") + kSymbols[symbol] +
                                           ", which no loaded library defines; the call fails");
    });
    return reinterpret_cast<void*>(Undefined);
  }
  next_definitions[symbol].store(address, std::memory_order_relaxed);
  return address;
}

}  // namespace rhpc::mpi
