// See backend/cupti_calls.h.
#include "entry/cupti.h"

#include <dlfcn.h>

#include <cstdlib>

#include "backend/cupti_calls.h"
#include "process/text.h"

namespace rhpc {
namespace {

constexpr int kNotInitialised = 15;

// The app's profiler can start before the driver, which would load the back end later.
const CuptiBackEnd* BackEnd() {
  static std::atomic<const CuptiBackEnd*> known{nullptr};
  if (const CuptiBackEnd* back_end = known) return back_end;
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  if (!path || BaseName(path) != "librocprof-hpc-cupti.so") return nullptr;
  void* library = dlopen(path, RTLD_LAZY);
  if (library) known = static_cast<const CuptiBackEnd*>(NextLookUp()(library, "rocprof_hpc_cupti"));
  dlerror();
  return known;
}

int Take(CuptiCall::Name name, const void* caller, std::array<uintptr_t, 4> arguments) {
  const CuptiCall call{name, cupti_library.Find(name, caller), arguments};
  if (!call.real) return kNotInitialised;
  const CuptiBackEnd* back_end = BackEnd();
  return back_end ? back_end->take(call) : call.PassOn();
}

}  // namespace

WrappedLibrary cupti_library(kCuptiCallNames, false);

#define RHPC_WRAPPER(name)                                                                     \
  RHPC_EXPORT int name(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth) { \
    return Take(CuptiCall::name, __builtin_return_address(0), {first, second, third, fourth}); \
  }
RHPC_CUPTI_CALLS(RHPC_WRAPPER)

void* SubstituteCupti(const char* name, void* found, const void* caller) {
  void* wrapper = nullptr;
#define RHPC_MATCH(call) \
  if (name == std::string_view(#call)) wrapper = reinterpret_cast<void*>(call);
  RHPC_CUPTI_CALLS(RHPC_MATCH)
  if (found == wrapper) return cupti_library.Substitute(name, found, caller);
  void* in_use = BackEnd() ? BackEnd()->look_up(name, found) : nullptr;
  dlerror();
  return !in_use ? found : wrapper ? wrapper : in_use;
}

}  // namespace rhpc
