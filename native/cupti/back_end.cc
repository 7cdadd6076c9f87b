#include "cupti/back_end.h"

#include <cstdlib>
#include <ctime>
#include <stdexcept>
#include <string>

#include "base/json.h"

namespace rhpc::cupti {

Functions api;
const Host* host;

namespace {

std::string CudaVersion(int code) { return std::to_string(code / 1000) + '.' + std::to_string(code % 1000 / 10); }

void OpenCupti() {
  const std::string name = "libcupti.so." + std::to_string(CUDA_VERSION / 1000);
  void* library = dlopen(name.c_str(), RTLD_LAZY);
  const std::string home = std::getenv("CUDA_HOME") ? std::getenv("CUDA_HOME") : "/usr/local/cuda";
  for (const std::string& folder : {std::string(RHPC_CUPTI_FOLDER), home + "/lib64", home + "/extras/CUPTI/lib64"}) {
    if (!library) library = dlopen((folder + '/' + name).c_str(), RTLD_LAZY);
  }
  if (!library) throw std::runtime_error(name + " was not found; add its folder to LD_LIBRARY_PATH");
#define RHPC_LOAD(function)                                                           \
  api.function = reinterpret_cast<decltype(api.function)>(dlsym(library, #function)); \
  if (!api.function) throw std::runtime_error(name + " has no " #function);
  RHPC_CUPTI_FUNCTIONS(RHPC_LOAD)
}

void Start() {
  OpenCupti();
  // Only one tool can subscribe, so this comes first: it fails under Nsight, whose records must be left alone.
  const CUpti_SubscriberHandle subscriber = Subscribe();
  try {
    WatchCalls(subscriber);
    RecordActivity();
  } catch (...) {
    api.cuptiUnsubscribe(subscriber);
    throw;
  }
  if (!host->is_on("ROCPROF_KERNEL_TRACE")) return;
  const auto runtime = rocprofiler::JsonObject().Add("backend", "cupti").Add("version", CudaVersion(CUDA_VERSION));
  host->set_info("gpu_runtime", runtime.Text().c_str());
}

bool IsWanted() {
  const std::string_view chosen = host->setting("ROCPROF_HPC_GPU_BACKEND");
  return (chosen.empty() || chosen == "auto" || chosen == "cupti") && host->chosen();
}

}  // namespace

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

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  using namespace rhpc::cupti;
  if (host) return 1;
  host = rhpc::FindHost();
  try {
    if (host && IsWanted()) Start();
  } catch (const std::exception& error) {
    host->notice("cupti", (std::string("NVIDIA GPUs are not recorded: ") + error.what()).c_str());
  }
  return 1;
}
