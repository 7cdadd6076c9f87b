#include "rocm/unseen.h"

#include <unistd.h>

#include <algorithm>

#include "process/files.h"
#include "process/modules.h"
#include "process/settings.h"
#include "process/text.h"
#include "rccl/link.h"
#include "recorder/unseen.h"

namespace rhpc::rocm {
namespace {

bool HasOpenedGpuDriver() { return !ListFolder(SysfsPath("class/kfd/kfd/proc/") + std::to_string(getpid())).empty(); }

}  // namespace

void NoteGpuUnseen(const std::string& why) {
  NoteUnseen(Unseen::kGpu, "GPU work is not recorded: " + why);
  if (ProgramHolds("ncclDevKernel")) rccl::NoteCallsUnseen();
}

void CheckForUnregisteredRuntime() {
  // HSA opens the driver first, and may take a while to get to registering.
  constexpr int kChecksOfGrace = 30;
  static int checks = 0;
  if (checks > kChecksOfGrace || !HasOpenedGpuDriver()) return;
  const std::vector<Module> modules = LoadedModules();
  const auto is_loaded = [&](std::string_view name) {
    const auto is_it = [name](const Module& module) { return StartsWith(BaseName(module.path), name); };
    return std::any_of(modules.begin(), modules.end(), is_it);
  };
  if (!is_loaded("libhsa-runtime64")) return;
  const bool can_register = is_loaded("librocprofiler-register");
  checks = can_register ? checks + 1 : kChecksOfGrace + 1;
  if (checks <= kChecksOfGrace) return;
  NoteGpuUnseen(can_register ? "the app's GPU runtime passes the preloaded library by, as RTLD_DEEPBIND does"
                             : "the app's ROCm was built without rocprofiler-register");
}

}  // namespace rhpc::rocm
