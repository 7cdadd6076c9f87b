// A GPU program that does what its arguments say, one step a word, as in `push saxpy pop sync`. `3*saxpy` repeats a
// step. After `hidden`, RCCL and ROCTx are called as if they were linked statically, where no preload sees them.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "hip/hip_runtime.h"

void saxpy(int, float) {}
namespace solver {
template <typename Real>
void stencil(Real*) {}
template void stencil(double*);
}  // namespace solver

struct UniqueId {
  char bytes[128];
};

static bool hidden, starved;

// After `starve`, our back end gets no memory. The next allocator may be a sanitizer's.
extern "C" void* malloc(size_t bytes) noexcept {
  static void* (*next)(size_t);
  if (!next) next = reinterpret_cast<decltype(next)>(dlsym(RTLD_NEXT, "malloc"));
  Dl_info caller;
  const bool refused =
      starved && dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "librocprof-hpc-rocprofiler");
  return refused ? nullptr : next(bytes);
}

template <typename... Arguments>
static uint64_t Invoke(const char* name, Arguments... arguments) {
  void* function = hidden ? standInFind(name) : dlsym(RTLD_DEFAULT, name);
  return reinterpret_cast<uint64_t (*)(Arguments...)>(function)(arguments...);
}

// A pause has to wait until the back end has finished opening the window.
static void AwaitWindow() {
  standInAwait(true);
  Invoke("roctxProfilerPause", 0L);
  Invoke("roctxProfilerResume", 0L);
}

int main(int count, char** words) {
  hipStream_t stream = nullptr;
  void *memory = nullptr, *communicator = nullptr;
  static char host[4096];
  uint64_t range = 0;
  int devices;
  Graph *graph = nullptr, *executable = nullptr, *earlier = nullptr;
  const auto stencil = reinterpret_cast<void*>(solver::stencil<double>);
  const std::map<std::string, std::function<void()>> steps = {
      {"count", [&] { hipGetDeviceCount(&devices); }},
      {"second-gpu", [&] { hipSetDevice(1); }},
      {"stream", [&] { hipStreamCreate(&stream); }},
      {"malloc", [&] { hipMalloc(&memory, sizeof host); }},
      {"free", [&] { hipFree(memory); }},
      {"upload", [&] { hipMemcpy(memory, host, sizeof host, hipMemcpyHostToDevice); }},
      {"download", [&] { hipMemcpyAsync(host, memory, 100, hipMemcpyDeviceToHost, stream); }},
      {"saxpy", [&] { hipLaunchKernel(reinterpret_cast<void*>(saxpy), 3, 64, nullptr, 0, stream); }},
      {"stencil",
       [&] {
         hipLaunchKernel(stencil, {5, 6, 7}, {8, 4, 2}, nullptr, 100, stream);
       }},
      {"configured", [&] { standInLaunchConfigured(stream); }},
      {"sync", hipDeviceSynchronize},
      {"unload", standInUnload},
      {"others",
       [] {
         standInCall("HIP_COMPILER_API", "__hipRegisterFatBinary");
         standInCall("HSA_CORE_API", "hsa_init");
         standInCall("HSA_AMD_EXT_API", "hsa_amd_memory_pool_allocate");
         standInCall("HSA_IMAGE_EXT_API", "hsa_ext_image_destroy");
         standInCall("HSA_FINALIZE_EXT_API", "hsa_ext_program_destroy");
         standInCall("ROCDECODE_API", "rocDecCreateDecoder");
         standInCall("ROCJPEG_API", "rocJpegCreate");
       }},
      {"hidden", [] { hidden = true; }},
      {"communicator", [&] { Invoke("ncclCommInitRank", &communicator, 4, UniqueId{"job"}, 1); }},
      {"pair", [&] { Invoke("ncclCommInitRank", &communicator, 2, UniqueId{"pair"}, 1); }},
      {"three", [&] { Invoke("ncclCommInitRank", &communicator, 3, UniqueId{"three"}, 1); }},
      {"capture", [&] { hipStreamBeginCapture(stream, 0); }},
      {"end", [&] { hipStreamEndCapture(stream, &graph); }},
      {"instantiate",
       [&] { earlier = executable, hipGraphInstantiate(&executable, graph, 0, 0, 0), hipGraphDestroy(graph); }},
      {"update", [&] { hipGraphExecUpdate(executable, graph, nullptr, &devices); }},
      {"reverse", [&] { standInReverse(executable); }},
      {"switch", [&] { std::swap(executable, earlier); }},
      {"replay", [&] { hipGraphLaunch(executable, stream); }},
      {"bad-replay", [&] { hipGraphLaunch(executable, nullptr); }},
      {"allreduce", [&] { Invoke("ncclAllReduce", host, host, 256L, 7, 2, communicator, stream); }},
      {"alltoall", [&] { Invoke("ncclAllToAll", host, host, 16L, 7, communicator, stream); }},
      {"poll", [&] { Invoke("ncclCommGetAsyncError", communicator, &devices); }},
      {"rccl-again", [] { standInRegisterRccl(false); }},
      {"another-rccl", [] { standInRegisterRccl(true); }},
      {"send", [&] { Invoke("ncclSend", host, 10L, 8, 3, communicator, stream); }},
      {"mark", [] { Invoke("roctxMarkA", "here"); }},
      {"push", [] { Invoke("roctxRangePushA", "step"); }},
      {"pop", [] { Invoke("roctxRangePop"); }},
      {"start", [&] { range = Invoke("roctxRangeStartA", "solve"); }},
      {"stop", [&] { Invoke("roctxRangeStop", range); }},
      {"pause", [] { Invoke("roctxProfilerPause", 0L); }},
      {"resume", [] { Invoke("roctxProfilerResume", 0L); }},
      {"await-stop", [] { standInAwait(false); }},
      {"hold-window", standInHoldStarts},
      {"await-window", AwaitWindow},
      {"capture-await-window", [] { standInCapture(AwaitWindow); }},
      {"nap", [] { usleep(10'000); }},
      {"fork",
       [] {
         int status;
         if (fork() == 0) exit(7);
         wait(&status);
         printf("%d\n", WEXITSTATUS(status));
       }},
      {"farewell", [] { atexit([] { puts("farewell"); }); }},
      {"starve", [] { starved = true; }},
      {"trap", [] { feenableexcept(FE_ALL_EXCEPT); }},
      {"abort", abort},
      {"terminate", [] { raise(SIGTERM); }},
  };
  for (int index = 1; index < count; index++) {
    const std::string word = words[index];
    const size_t star = word.find('*');
    const auto& step = steps.at(word.substr(star + 1));
    for (long left = star == std::string::npos ? 1 : std::stol(word); left > 0; left--) step();
  }
}
