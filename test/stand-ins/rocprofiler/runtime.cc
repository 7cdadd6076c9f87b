// Stand-ins for HIP, RCCL and ROCTx, which report to the stand-in rocprofiler-sdk.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <functional>
#include <map>
#include <thread>

#include "hip/hip_runtime.h"
#include "register.h"
#include "sdk.h"

namespace {

struct Symbol {
  uint64_t id;
  char* name;
  Bytes payload;
};

auto& symbols = *new std::map<const void*, Symbol>;
auto& pending = *new std::vector<std::function<void()>>;
int gpu_node = 2;
uint64_t last_dispatch, last_kernel;

uint64_t Now() {
  timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1'000'000'000ull + now.tv_nsec;
}

void Drain() {
  std::thread([] {
    for (auto& complete : pending) complete();
  }).join();
  pending.clear();
}

void Announce(const char* runtime, uint64_t version) {
  Traced("RUNTIME_INITIALIZATION", runtime, Traced::kNews).Tell(Bytes().Put(8, version));
}

void Start() {
  static const bool started = [] {
    Register("hip_compiler", &symbols);
    Register("hip", &symbols);
    DrainAtExit(Drain);
    Announce("RUNTIME_INITIALIZATION_HIP", 60402);
    Bytes object;
    object.Put(8, 1L).Put(16, AgentOfNode(2)).Put(32, +"file:///app#offset=8192").Put(40, 0x7000L).Put(48, 4096L);
    Traced("CODE_OBJECT", "CODE_OBJECT_LOAD", Traced::kNews).Enter(object);
    return true;
  }();
  (void)started;
}

// A traced call, from construction to destruction.
struct Call {
  Call(const char* domain, const char* function, Bytes arguments = {})
      : traced((Start(), domain), function, Traced::kCall), payload(arguments) {
    traced.Enter(payload);
  }
  ~Call() { traced.Exit(payload); }
  Traced traced;
  Bytes payload;
};

#define HIP_CALL(...) \
  Call call { "HIP_RUNTIME_API", __func__, __VA_ARGS__ }

uint64_t KernelId(const void* function, const char* name) {
  if (symbols.count(function)) return symbols[function].id;
  Symbol& symbol = symbols[function] = {++last_kernel, strdup((std::string(name) + ".kd").c_str()), {}};
  symbol.payload.Put(8, symbol.id).Put(16, 1L).Put(24, symbol.name).Put(48, 512).Put(56, 16).Put(60, 24).Put(64, 8);
  Traced("CODE_OBJECT", "CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER", Traced::kNews).Enter(symbol.payload);
  Traced("CODE_OBJECT", "CODE_OBJECT_HOST_KERNEL_SYMBOL_REGISTER", Traced::kNews)
      .Enter(Bytes().Put(16, symbol.id).Put(32, function));
  Traced scratch("SCRATCH_MEMORY", "SCRATCH_MEMORY_ALLOC", Traced::kWork);
  scratch.Enter({});
  scratch.Exit(Bytes().Put(8, AgentOfNode(gpu_node)).Put(16, 5L).Put(24, 1).Put(40, 65536L));
  return symbol.id;
}

void Launch(const void* function, const char* name, dim3 blocks, dim3 threads, size_t lds, hipStream_t stream) {
  Call call("HIP_RUNTIME_API", "hipLaunchKernel", Bytes().Put(56, stream));
  Bytes info;
  info.Put(8, AgentOfNode(gpu_node)).Put(16, 5L).Put(24, KernelId(function, name)).Put(32, ++last_dispatch);
  info.Put(40, 48).Put<uint32_t>(44, 512 + lds).Put(48, threads);
  info.Put(60, dim3(blocks.x * threads.x, blocks.y * threads.y, blocks.z * threads.z));
  Traced dispatch("KERNEL_DISPATCH", "KERNEL_DISPATCH_COMPLETE", Traced::kWork);
  pending.push_back([=, counted = Counted(info)]() mutable {
    const uint64_t start = Now(), end = start + 1000 * blocks.x;
    while (Now() < end) continue;
    Bytes payload;
    memcpy(payload.Put(8, start).Put(16, end).data + 24, info.data, 128);
    dispatch.Tell(payload);
    counted.Finish(start, end);
  });
}

void Copy(size_t bytes, hipMemcpyKind kind) {
  const char* directions[] = {"", "HOST_TO_DEVICE", "DEVICE_TO_HOST", "DEVICE_TO_DEVICE"};
  Traced copy("MEMORY_COPY", std::string("MEMORY_COPY_") + directions[kind], Traced::kWork);
  copy.Enter({});
  const uint64_t to = AgentOfNode(kind & 1 ? gpu_node : 0), from = AgentOfNode(kind & 2 ? gpu_node : 0);
  pending.push_back([=]() mutable {
    const uint64_t end = Now();
    copy.Exit(Bytes().Put(8, end - 700).Put(16, end).Put(24, to).Put(32, from).Put(40, bytes));
  });
}

void Allocation(const char* operation, uint64_t agent, void* address, size_t bytes) {
  Traced allocation("MEMORY_ALLOCATION", operation, Traced::kWork);
  allocation.Enter({});
  const uint64_t start = Now();
  allocation.Exit(Bytes().Put(8, start).Put(16, Now()).Put(24, agent).Put(32, address).Put(40, bytes));
}

}  // namespace

struct UniqueId {
  char bytes[128];
};

extern "C" {

hipError_t hipGetDeviceCount(int* count) {
  HIP_CALL();
  return *count = 2, hipSuccess;
}

hipError_t hipSetDevice(int device) {
  HIP_CALL();
  return gpu_node = 2 + device, hipSuccess;
}

hipError_t hipStreamCreate(hipStream_t* stream) {
  HIP_CALL(Bytes().Put(8, stream));
  return *stream = static_cast<hipStream_t>(malloc(1)), hipSuccess;
}

hipError_t hipMalloc(void** memory, size_t bytes) {
  HIP_CALL();
  *memory = malloc(bytes);
  return Allocation("MEMORY_ALLOCATION_ALLOCATE", AgentOfNode(gpu_node), *memory, bytes), hipSuccess;
}

hipError_t hipFree(void* memory) {
  HIP_CALL();
  return Allocation("MEMORY_ALLOCATION_FREE", 0, memory, 0), free(memory), hipSuccess;
}

hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  HIP_CALL();
  return memcpy(to, from, bytes), Copy(bytes, kind), Drain(), hipSuccess;
}

hipError_t hipMemcpyAsync(void*, const void*, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  HIP_CALL(Bytes().Put(40, stream));
  return Copy(bytes, kind), hipSuccess;
}

hipError_t hipLaunchKernel(const void* kernel, dim3 blocks, dim3 threads, void**, size_t lds, hipStream_t stream) {
  Dl_info place;
  dladdr(kernel, &place);
  return Launch(kernel, place.dli_sname, blocks, threads, lds, stream), hipSuccess;
}

hipError_t hipDeviceSynchronize() {
  HIP_CALL();
  Drain();
  while (getenv("STAND_IN_HANG")) pause();
  return hipSuccess;
}

void standInCall(const char* domain, const char* function) { Call call(domain, function); }

void standInUnload() {
  for (auto& [function, symbol] : symbols) {
    Traced("CODE_OBJECT", "CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER", Traced::kNews).Exit(symbol.payload);
    memset(symbol.name, '?', strlen(symbol.name));
  }
  symbols.clear();
}

int ncclCommInitRank(void** made, int size, UniqueId id, int rank) {
  Start();
  Announce("RUNTIME_INITIALIZATION_RCCL", 22203);
  Call call("RCCL_API", __func__, Bytes().Put(8, made).Put(16, size).Put(20, id).Put(148, rank));
  return *made = malloc(1), 0;
}

int ncclAllReduce(const void*, void*, size_t count, int type, int reduction, void* communicator, hipStream_t stream) {
  Call call("RCCL_API", __func__,
            Bytes().Put(24, count).Put(32, type).Put(36, reduction).Put(40, communicator).Put(48, stream));
  return Launch(&pending, "ncclDevKernel_Generic", 8, 256, 0, stream), 0;
}

int ncclSend(const void*, size_t count, int type, int peer, void* communicator, hipStream_t stream) {
  Call call("RCCL_API", __func__,
            Bytes().Put(16, count).Put(24, type).Put(28, peer).Put(32, communicator).Put(40, stream));
  return 0;
}

void roctxMarkA(const char* text) { Call call("MARKER_CORE_API", __func__, Bytes().Put(8, text)); }
int roctxRangePushA(const char* text) { return Call("MARKER_CORE_API", __func__, Bytes().Put(8, text)), 0; }
int roctxRangePop() { return Call("MARKER_CORE_API", __func__), 0; }
void roctxRangeStop(uint64_t id) { Call call("MARKER_CORE_API", __func__, Bytes().Put(8, id)); }
int roctxProfilerPause(uint64_t) { return Call("MARKER_CONTROL_API", __func__), 0; }
int roctxProfilerResume(uint64_t) { return Call("MARKER_CONTROL_API", __func__), 0; }

uint64_t roctxRangeStartA(const char* text) {
  Call call("MARKER_CORE_API", __func__, Bytes().Put(8, text));
  return call.payload.Put(24, 77L), 77;
}

// The library is linked with -Bsymbolic-functions, so these are its own.
void* standInFind(const char* function) {
#define OWN(name) \
  if (std::string(function) == #name) return reinterpret_cast<void*>(name);
  OWN(ncclCommInitRank)
  OWN(ncclAllReduce)
  OWN(ncclSend)
  OWN(roctxMarkA)
  OWN(roctxRangePushA)
  OWN(roctxRangePop) OWN(roctxRangeStartA) OWN(roctxRangeStop) OWN(roctxProfilerPause) OWN(roctxProfilerResume) abort();
}
}
