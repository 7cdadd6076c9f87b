#include "rocm/registration.h"

#include <dlfcn.h>

#include <optional>
#include <utility>
#include <vector>

#include "process/files.h"
#include "recorder/recorder.h"
#include "recorder/watcher.h"
#include "rocm/other_tools.h"
#include "rocm/scoped_variable.h"
#include "rocm/sdk_search.h"
#include "rocm/unseen.h"

namespace rhpc::rocm {
namespace {

constexpr const char* kRegisterSymbols[] = {"rocprofiler_register_library_api_table"};
constexpr const char* kSdkSymbols[] = {"rocprofiler_force_configure"};

constexpr int kSuccess = 0, kNoTools = 1, kSdkError = 1;

using Register = int (*)(const char* name, void* import, uint32_t version, void** tables, uint64_t count, uint64_t* id);
using ForceConfigure = int (*)(void* configure);

// A runtime's call, to be made later. Its tables are static.
struct Registration {
  Register real;
  const char* name;
  void* import;
  uint32_t version;
  std::vector<void*> tables;
};

enum class Stance { kUndecided, kJoined, kApart };

// These belong to the thread that has set `busy`. No other waits for it, as one may hold the loader's lock;
// rocprofiler-register itself turns away a call that comes during another.
std::atomic<bool> busy{false};
std::atomic<Stance> stance{Stance::kUndecided};
bool started_for_us = false;  // alone, the app would not have started the SDK

struct Kept {
  std::string back_end, sdk;
  std::vector<Registration> held;
};

Kept& kept() {
  static Kept state;
  return state;
}

bool IsWanted() {
  const std::string_view backend = Setting("ROCPROF_HPC_GPU_BACKEND");
  return (backend == "auto" || backend == "rocprofiler") && (IsAwaitingRank() || CurrentIdentity().IsChosen());
}

// The constructors of the program's libraries run before this library's.
bool linked_at_start = true;
[[gnu::constructor]] void AtLoad() {
  linked_at_start = NextLookUp()(RTLD_NEXT, kRegisterSymbols[0]);
  dlerror();
  SetWatch([] {
    if (stance == Stance::kUndecided && IsWanted()) CheckForUnregisteredRuntime();
  });
}

// Kernels are registered as soon as a library is loaded, which in Python is before the app's profiler is. Ranges can
// come as early, and from a program that uses no GPU.
bool CanWait(std::string_view runtime) {
  if (runtime == "hip_compiler" && linked_at_start && IsOn("ROCPROF_HIP_COMPILER_API_TRACE")) return false;
  return (runtime == "hip_compiler" || runtime == "roctx") && !IsSdkAskedFor() && !IsToolLinked();
}

// The SDK aborts on a tool that it cannot open.
std::string LoadBackEnd() {
  const std::string path = FolderOf(ModuleHolding(&busy)) + "/librocprof-hpc-rocprofiler.so";
  if (dlopen(path.c_str(), RTLD_LAZY)) return path;
  throw Untraceable(dlerror());
}

void CheckThatSdkTakesTools() {
  const auto ask = reinterpret_cast<int (*)(int*)>(NextLookUp()(RTLD_DEFAULT, "rocprofiler_is_initialized"));
  int started = 0;
  if (ask && ask(&started) == kSuccess && started) throw Untraceable("another tool has started rocprofiler-sdk");
}

// With no `in_register`, the app is starting an SDK itself.
void Decide(const void* in_register) {
  stance = Stance::kApart;
  try {
    CheckForExclusiveTools();
    if (in_register && !IsSdkAskedFor()) {
      kept().sdk = LoadSdk(in_register);
      started_for_us = !IsToolLinked();
    }
    CheckThatSdkTakesTools();
    kept().back_end = LoadBackEnd();
    stance = Stance::kJoined;
  } catch (const std::exception& error) {
    NoteGpuUnseen(error.what());
  }
  dlerror();
}

// While it lasts, the SDK and our back end are named. What the SDK sets because of us is undone too: with its path in
// the environment, a child would start it before the child's own profiler.
class Naming {
 public:
  Naming() {
    if (stance != Stance::kJoined) return;
    if (started_for_us) older_tools_.emplace("HSA_TOOLS_ROCPROFILER_V1_TOOLS");
    if (!kept().sdk.empty()) sdk_.emplace("ROCPROFILER_REGISTER_LIBRARY").Set(kept().sdk);
    tools_.emplace("ROCP_TOOL_LIBRARIES");
    tools_->Set(ToolsEndingWith(tools_->before(), kept().back_end));
    dlerror();
  }

 private:
  std::optional<ScopedVariable> older_tools_, sdk_, tools_;
};

void MakeHeldCalls() {
  for (auto& [real, name, import, version, tables] : std::exchange(kept().held, {})) {
    uint64_t id = 0;
    real(name, import, version, tables.data(), tables.size(), &id);
  }
}

// `work` gives the call's status, unless it is left out or fails before it has made the call.
template <typename Work>
std::optional<int> TakeTurn(Work work) {
  std::optional<int> status;
  if (busy.exchange(true)) return status;
  Guarded([&] {
    if (stance == Stance::kUndecided && !IsWanted()) stance = Stance::kApart;
    work(status);
  });
  busy = false;
  return status;
}

}  // namespace

WrappedLibrary register_library(kRegisterSymbols, false), sdk_library(kSdkSymbols, false);

RHPC_EXPORT int rocprofiler_register_library_api_table(const char* name, void* import, uint32_t version, void** tables,
                                                       uint64_t count, uint64_t* id) {
  const auto real = reinterpret_cast<Register>(register_library.Find(0, __builtin_return_address(0)));
  if (!real) return kNoTools;
  const auto answer = TakeTurn([&](std::optional<int>& status) {
    if (stance == Stance::kUndecided && CanWait(name)) {
      // The tables must outlive a dlclose.
      if (!dlopen(ModuleHolding(name).c_str(), RTLD_LAZY | RTLD_NOLOAD)) dlerror();
      kept().held.push_back({real, name, import, version, {tables, tables + count}});
      status = kNoTools;
      return;
    }
    if (stance == Stance::kUndecided) Decide(reinterpret_cast<void*>(real));
    const Naming naming;
    MakeHeldCalls();
    status = real(name, import, version, tables, count, id);
    if (stance != Stance::kJoined || status != kSuccess) return;
    if (name == std::string_view("hsa") && IsOn("ROCPROF_MEMORY_COPY_TRACE")) KeepCopiesTimed(tables[0]);
    // HSA loads the debug agent, roctracer and the rest of HSA_TOOLS_LIB only on this answer, which it gets alone.
    if (started_for_us) status = kNoTools;
  });
  return answer ? *answer : real(name, import, version, tables, count, id);
}

RHPC_EXPORT int rocprofiler_force_configure(void* configure) {
  const auto real = reinterpret_cast<ForceConfigure>(sdk_library.Find(0, __builtin_return_address(0)));
  if (!real) return kSdkError;
  const auto answer = TakeTurn([&](std::optional<int>& status) {
    const bool late = stance == Stance::kJoined && started_for_us;
    if (stance == Stance::kUndecided) Decide(nullptr);
    const Naming naming;
    status = real(configure);
    MakeHeldCalls();
    if (!late || status == kSuccess) return;
    Notice("late tool",
           "rocprofiler-sdk refused the app's own profiler, which started after the GPU runtime; start it before the "
           "first HIP call, or run with --gpu-backend none");
  });
  return answer ? *answer : real(configure);
}

}  // namespace rhpc::rocm
