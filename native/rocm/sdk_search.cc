#include "rocm/sdk_search.h"

#include <dlfcn.h>
#include <limits.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "backend/wrapped_library.h"
#include "process/files.h"
#include "process/modules.h"
#include "process/settings.h"
#include "process/text.h"
#include "rocprofiler/declarations.h"

namespace rhpc::rocm {
namespace {

constexpr char kSdk[] = "librocprofiler-sdk.so", kRegister[] = "librocprofiler-register.so";

// Empty if there is no such file.
std::string RealPath(const std::string& path) {
  char real[PATH_MAX];
  return realpath(path.c_str(), real) ? real : "";
}

// A pip install, like a distribution's run-time package, has only the name with a version.
std::string LibraryIn(const std::string& folder, const std::string& name) {
  for (const char* version : {"", ".1", ".0"}) {
    if (std::string path = RealPath(folder + "/" + name + version); !path.empty()) return path;
  }
  return "";
}

std::string SdkIn(const std::string& folder) {
  std::string_view version = Setting("ROCPROF_HPC_SDK_VERSION");
  if (version.empty()) version = Setting("ROCPROF_HPC_SDK_SOVERSION");
  return version.empty() ? LibraryIn(folder, kSdk) : RealPath(folder + "/" + kSdk + "." + std::string(version));
}

std::vector<std::string> FoldersOfRuntime(const std::string& register_path) {
  const std::string real = RealPath(register_path);
  std::vector<std::string> folders;
  // An SDK that is installed by itself, as under Spack, is taken on the user's word.
  if (const std::string_view root = Setting("ROCPROF_HPC_ROCM_ROOT"); !root.empty()) {
    const std::string folder = std::string(root) + "/lib", theirs = LibraryIn(folder, kRegister);
    if (theirs.empty() || theirs == real) folders.push_back(folder);
  }
  folders.insert(folders.end(), {FolderOf(register_path), FolderOf(real)});
  // A folder of links to several packages.
  for (const char* variable : {"ROCM_PATH", "ROCM_HOME"}) {
    const char* root = std::getenv(variable);
    if (root && LibraryIn(std::string(root) + "/lib", kRegister) == real) folders.push_back(std::string(root) + "/lib");
  }
  return folders;
}

std::string LoadedSdk() {
  if (const void* global = NextLookUp()(RTLD_DEFAULT, "rocprofiler_set_api_table")) return ModuleHolding(global);
  for (const Module& module : LoadedModules()) {
    if (StartsWith(BaseName(module.path), kSdk)) return module.path;
  }
  return "";
}

std::string InstalledSdk(const std::string& register_path) {
  for (const std::string& folder : FoldersOfRuntime(register_path)) {
    if (std::string path = SdkIn(folder); !path.empty()) return path;
  }
  throw Untraceable("the app's ROCm, in " + FolderOf(register_path) + ", has no rocprofiler-sdk");
}

void CheckVersion(void* library, const std::string& path) {
  using GetVersion = sdk::Status (*)(uint32_t*, uint32_t*, uint32_t*);
  const auto get_version = reinterpret_cast<GetVersion>(NextLookUp()(library, "rocprofiler_get_version"));
  if (!get_version) throw Untraceable(path + " is not a rocprofiler-sdk");
  uint32_t major = 0, minor = 0, patch = 0;
  get_version(&major, &minor, &patch);
  if (sdk::FamilyOf(major * 10000 + minor * 100 + patch) != sdk::Family::kUnknown) return;
  throw Untraceable("the app's ROCm has rocprofiler-sdk " + std::to_string(major) + '.' + std::to_string(minor) + '.' +
                    std::to_string(patch) + ", which this release does not know (try --gpu-backend rocprofv3)");
}

}  // namespace

std::string LoadSdk(const void* in_register) {
  const std::string loaded = LoadedSdk();
  const std::string path = loaded.empty() ? InstalledSdk(ModuleHolding(in_register)) : loaded;
  // rocprofiler-register would load it the same way, but abort the app if that failed.
  void* library = dlopen(path.c_str(), RTLD_LAZY | (loaded.empty() ? RTLD_GLOBAL : RTLD_NOLOAD));
  if (!library) {
    const char* reason = dlerror();
    throw Untraceable("the app's rocprofiler-sdk cannot be loaded: " + (reason ? reason : path));
  }
  CheckVersion(library, path);
  return RealPath(path);
}

std::string ModuleHolding(const void* address) {
  const auto place = reinterpret_cast<uintptr_t>(address);
  for (const Module& module : LoadedModules()) {
    if (place >= module.begin && place < module.end) return module.path;
  }
  return "";
}

}  // namespace rhpc::rocm
