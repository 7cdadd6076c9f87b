// ctypes, JAX and Julia fetch MPI, RCCL and ROCTx functions from the library's own handle, which passes a preload by,
// and other programs look them up only to learn whether they exist. Both get the right answer here.
//
// glibc tells from the return address who is asking, so every other look-up must leave by a tail call. Sanitizers call
// dlsym before they are ready, so until then nothing here may call into the C library, but for the loader.
#include <dlfcn.h>

#include "backend/wrapped_library.h"
#include "entry/cupti.h"
#include "mpi/routing.h"
#include "mpi/symbols.h"
#include "rccl/library.h"
#include "rocm/registration.h"
#include "roctx/markers.h"

namespace rhpc {
namespace {

#if defined(__x86_64__)
constexpr char kFirstGlibc[] = "GLIBC_2.2.5";
#else
constexpr char kFirstGlibc[] = "GLIBC_2.17";
#endif

bool StartsWith(const char* text, const char* prefix) {
  while (*prefix && *text == *prefix) text++, prefix++;
  return !*prefix;
}

WrappedLibrary* LibraryOf(const char* name) {
  if (StartsWith(name, "nccl")) return &rccl::library;
  if (StartsWith(name, "cupti")) return &cupti_library;
  if (StartsWith(name, "roctx")) return &roctx::library;
  if (StartsWith(name, "rocprofiler_register_library_")) return &rocm::register_library;
  return StartsWith(name, "rocprofiler_force_") ? &rocm::sdk_library : nullptr;
}

// Null when the loader should answer for itself, and the library's own address when the answer is "no such function".
__attribute__((noinline)) void* Answer(WrappedLibrary& library, void* handle, const char* name, const void* caller) {
  void* found = NextLookUp()(handle, name);
  if (!found) return nullptr;
  void* substitute =
      &library == &cupti_library ? SubstituteCupti(name, found, caller) : library.Substitute(name, found, caller);
  if (substitute) return substitute;
  NextLookUp()(RTLD_NEXT, name);  // fails, which sets dlerror
  return &library;
}

}  // namespace

LookUp NextLookUp() {
  static LookUp next = nullptr;
  LookUp known = __atomic_load_n(&next, __ATOMIC_RELAXED);
  if (known) return known;
  const auto glibc = reinterpret_cast<LookUp>(dlvsym(RTLD_DEFAULT, "dlsym", kFirstGlibc));
  known = reinterpret_cast<LookUp>(glibc(RTLD_NEXT, "dlsym"));
  if (!known) known = glibc;
  __atomic_store_n(&next, known, __ATOMIC_RELAXED);
  return known;
}

}  // namespace rhpc

RHPC_EXPORT void* dlsym(void* handle, const char* name) {
  using namespace rhpc;
  if (handle != RTLD_NEXT && (handle != RTLD_DEFAULT || mpi::LooksLikeMpi(name))) {
    if (void* answer = mpi::RouteLookUp(handle, name, __builtin_return_address(0))) return answer;
  }
  WrappedLibrary* library = LibraryOf(name);
  if (library && handle != RTLD_NEXT) {
    void* answer = Answer(*library, handle, name, __builtin_return_address(0));
    if (answer) return answer == library ? nullptr : answer;
  }
  return NextLookUp()(handle, name);
}
