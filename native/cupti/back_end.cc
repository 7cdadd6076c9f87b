#include "cupti/back_end.h"

#include <link.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <stdexcept>
#include <string>

#include "base/json.h"

namespace rhpc::cupti {

Functions api;
const Host* host;

namespace {

constexpr uint32_t kOfCuda12 = 19, kOfCuda12_6 = 24;

std::atomic<void*> opened{nullptr};
uint32_t version = 0;
void* calls[std::size(kCuptiCallNames)];

std::string CudaVersion(int code) { return std::to_string(code / 1000) + '.' + std::to_string(code % 1000 / 10); }

// The app's own profiler is linked to the copy that the app has loaded.
std::string LoadedCupti() {
  std::string path;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t, void* found) {
        const bool is_cupti = std::strstr(module->dlpi_name, "/libcupti.so");
        if (is_cupti) *static_cast<std::string*>(found) = module->dlpi_name;
        return static_cast<int>(is_cupti);
      },
      &path);
  return path;
}

void* FindCupti(const void* of_app) {
  if (Dl_info module{}; of_app && dladdr(of_app, &module)) return dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  const std::string name = "libcupti.so." + std::to_string(CUDA_VERSION / 1000), loaded = LoadedCupti();
  void* library = dlopen((loaded.empty() ? name : loaded).c_str(), RTLD_LAZY);
  const std::string home = std::getenv("CUDA_HOME") ? std::getenv("CUDA_HOME") : "/usr/local/cuda";
  for (const std::string& folder : {std::string(RHPC_CUPTI_FOLDER), home + "/lib64", home + "/extras/CUPTI/lib64"}) {
    if (!library) library = dlopen((folder + '/' + name).c_str(), RTLD_LAZY);
  }
  if (!library) throw std::runtime_error(name + " was not found; add its folder to LD_LIBRARY_PATH");
  return library;
}

}  // namespace

void OpenCupti(const void* of_app) {
  if (opened) return;
  void* library = FindCupti(of_app);
#define RHPC_LOAD(function)                                                                                       \
  api.function = reinterpret_cast<decltype(api.function)>(library ? host->look_up(library, #function) : nullptr); \
  if (!api.function) throw std::runtime_error("CUPTI has no " #function);
  RHPC_CUPTI_FUNCTIONS(RHPC_LOAD)
  Check(api.cuptiGetVersion(&version));
  if (version < kOfCuda12) throw std::runtime_error("the app's CUPTI is older than CUDA 12");
  for (size_t call = 0; call < std::size(calls); call++) calls[call] = host->look_up(library, kCuptiCallNames[call]);
  dlerror();
  opened = library;
}

void* InOpenCupti(CuptiCall::Name call) { return opened ? calls[call] : nullptr; }
void* InOpenCupti(const char* name) { return opened ? host->look_up(opened, name) : nullptr; }

// An older one can then crash a program that uses graphs.
bool CanRestartCupti() { return version >= kOfCuda12_6; }

void DescribeRuntime() {
  if (!host->is_on("ROCPROF_KERNEL_TRACE")) return;
  const auto runtime = JsonObject().Add("backend", "cupti").Add("version", CudaVersion(CUDA_VERSION));
  host->set_info("gpu_runtime", runtime.json().c_str());
}

void Check(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  const char* text = "an unknown error";
  api.cuptiGetResultString(result, &text);
  throw std::runtime_error(std::string("CUPTI answered ") + text);
}

uint64_t BootNs() {
  timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

}  // namespace rhpc::cupti
