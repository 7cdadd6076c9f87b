// Two names that the C start files of every shared object refer to. They tell what a wrapper of dlopen could not: that
// would have to leave by a tail call, since glibc takes the search path from the caller.
//
//   __gmon_start__   is called, if anything defines it, once the object is relocated and before its constructors
//   __cxa_finalize   is bound to ours, unless the object searches its own scope first, as under RTLD_DEEPBIND
#include "mpi/routing.h"
#include "recorder/next_symbol.h"

namespace {

rhpc::NextSymbol<void(void*)> next_finalize("__cxa_finalize");

// Before this, a sanitizer may not be ready either.
bool is_loaded = false;

[[gnu::constructor]] void NoteLoaded() {
  next_finalize.get();
  is_loaded = true;
}

}  // namespace

RHPC_STANDS_IN void __gmon_start__() {
  if (is_loaded) rhpc::mpi::RouteNewObjects(__builtin_return_address(0));
}

RHPC_STANDS_IN void __cxa_finalize(void* object) { next_finalize.get()(object); }
