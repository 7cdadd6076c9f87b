// Stand-ins for HIP, RCCL and ROCTx, which report to the stand-in rocprofiler-sdk.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <map>
#include <thread>
#include <utility>

#include "hip/hip_runtime.h"
#include "register.h"
#include "sdk.h"

struct UniqueId {
  char bytes[128];
};

struct Graph : std::vector<std::function<void()>> {};

namespace {

struct Symbol {
  uint64_t id;
  char* name;
  Bytes payload;
};

auto& symbols = *new std::map<const void*, Symbol>;
auto& pending = *new std::vector<std::function<void()>>;
Graph* captured;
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

void Dispatch(const void* function, const char* name, dim3 blocks, dim3 threads, size_t lds) {
  Bytes info;
  info.Put(8, AgentOfNode(gpu_node)).Put(16, 5L).Put(24, KernelId(function, name)).Put(32, ++last_dispatch);
  info.Put(40, 48).Put<uint32_t>(44, 512 + lds).Put(48, threads);
  info.Put(60, dim3(blocks.x * threads.x, blocks.y * threads.y, blocks.z * threads.z));
  Traced dispatch("KERNEL_DISPATCH", "KERNEL_DISPATCH_COMPLETE", Traced::kWork);
  Bytes enqueued;
  memcpy(enqueued.data + 24, info.data, 128);
  dispatch.Precede("KERNEL_DISPATCH_ENQUEUE", enqueued);
  pending.push_back([=, counted = Counted(info)]() mutable {
    const uint64_t start = Now(), end = start + 1000 * blocks.x;
    while (Now() < end) continue;
    Bytes payload;
    memcpy(payload.Put(8, start).Put(16, end).data + 24, info.data, 128);
    dispatch.Tell(payload);
    counted.Finish(start, end);
  });
}

void Launch(const void* function, const char* name, dim3 blocks, dim3 threads, size_t lds, hipStream_t stream) {
  Call call("HIP_RUNTIME_API", "hipLaunchKernel", Bytes().Put(8, function).Put(16, blocks).Put(56, stream));
  if (captured) return captured->push_back([=] { Dispatch(function, name, blocks, threads, lds); });
  Dispatch(function, name, blocks, threads, lds);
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

// RCCL's public functions go through this table, which it hands to the SDK from ROCm 6.3.
struct RcclTable {
  uint64_t size;
  void* functions[37];
};

RcclTable& Rccl();

template <typename Function>
Function Through(int place, Function) {
  return reinterpret_cast<Function>(Rccl().functions[place]);
}

int InitRank(void** made, int size, UniqueId, int) {
  Call call("RCCL_API", "ncclCommInitRank");
  return *made = new int(size), 0;
}

// Its kernel has two workgroups for each member. That for a pair is named as MSCCL++'s are.
int AllReduce(const void*, void*, size_t, int, int, void* communicator, hipStream_t stream) {
  Call call("RCCL_API", "ncclAllReduce");
  const int size = *static_cast<int*>(communicator);
  if (size == 2) return Launch(&captured, "allreduce7", 4, 256, 0, stream), 0;
  return Launch(&pending, "ncclDevKernel_Generic", 2 * size, 256, 0, stream), 0;
}

int Send(const void*, size_t, int, int, void*, hipStream_t) { return Call("RCCL_API", "ncclSend"), 0; }
int Poll(void*, int* state) { return Call("RCCL_API", "ncclCommGetAsyncError"), *state = 0; }

int AllToAll(const void* from, void*, size_t count, int type, void* communicator, hipStream_t stream) {
  Call call("RCCL_API", "ncclAllToAll");
  for (int peer = 0; peer < *static_cast<int*>(communicator); peer++) {
    Through(9, Send)(from, count, type, peer, communicator, stream);
  }
  return Launch(&pending, "ncclDevKernel_Generic", 8, 256, 0, stream), 0;
}

RcclTable& Rccl() {
  static RcclTable table{sizeof table, {}};
  static const bool registered = [] {
    const auto put = [](int place, auto function) { table.functions[place] = reinterpret_cast<void*>(function); };
    put(1, AllReduce), put(2, AllToAll), put(9, Send), put(17, InitRank), put(26, Poll);
    Start();
    Announce("RUNTIME_INITIALIZATION_RCCL", 22203);
    return kSdkVersion >= 500 && Register("rccl", &table) == 0;
  }();
  (void)registered;
  return table;
}

}  // namespace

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

hipError_t hipStreamBeginCapture(hipStream_t stream, int) {
  HIP_CALL(Bytes().Put(8, stream));
  return captured = new Graph, hipSuccess;
}

hipError_t hipStreamGetCaptureInfo_v2(hipStream_t, int* status, uint64_t*, Graph** graph, void*, void*) {
  return *status = captured != nullptr, *graph = captured, hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t stream, Graph** graph) {
  HIP_CALL(Bytes().Put(8, stream).Put(16, graph));
  return *graph = std::exchange(captured, nullptr), hipSuccess;
}

hipError_t hipGraphInstantiate(Graph** executable, Graph* graph) {
  HIP_CALL(Bytes().Put(8, executable).Put(16, graph));
  return *executable = new Graph(*graph), hipSuccess;
}

hipError_t hipGraphExecUpdate(Graph* executable, Graph* graph, void*, int* result) {
  HIP_CALL(Bytes().Put(8, executable).Put(16, graph).Put(32, result));
  *result = executable->size() != graph->size();
  if (!*result) *executable = *graph;
  return hipSuccess;
}

hipError_t hipGraphLaunch(Graph* executable, hipStream_t stream) {
  HIP_CALL(Bytes().Put(8, executable).Put(16, stream));
  for (const auto& dispatch : *executable) dispatch();
  return hipSuccess;
}

hipError_t hipGraphDestroy(Graph* graph) {
  HIP_CALL(Bytes().Put(8, graph));
  return delete graph, hipSuccess;
}

void standInReverse(Graph* executable) { std::reverse(executable->begin(), executable->end()); }

void standInLaunchConfigured(hipStream_t stream) {
  const Bytes configuration = Bytes().Put(32, stream);
  Call call("HIP_RUNTIME_API", "hipLaunchKernelExC", Bytes().Put(8, +configuration.data));
  Dispatch(&symbols, "configured", 1, 64, 0);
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
  return Through(17, InitRank)(made, size, id, rank);
}

int ncclAllReduce(const void* from, void* to, size_t count, int type, int reduction, void* communicator,
                  hipStream_t stream) {
  return Through(1, AllReduce)(from, to, count, type, reduction, communicator, stream);
}

int ncclAllToAll(const void* from, void* to, size_t count, int type, void* communicator, hipStream_t stream) {
  return Through(2, AllToAll)(from, to, count, type, communicator, stream);
}

int ncclSend(const void* from, size_t count, int type, int peer, void* communicator, hipStream_t stream) {
  return Through(9, Send)(from, count, type, peer, communicator, stream);
}

int ncclCommGetAsyncError(void* communicator, int* state) { return Through(26, Poll)(communicator, state); }

// As when a second tool joins the SDK late, or a second RCCL is loaded.
void standInRegisterRccl(bool another) {
  static RcclTable second;
  second = {sizeof second, {nullptr, reinterpret_cast<void*>(abort)}};
  Register("rccl", another ? &second : &Rccl());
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
  OWN(ncclAllToAll)
  OWN(ncclSend)
  OWN(ncclCommGetAsyncError)
  OWN(roctxMarkA)
  OWN(roctxRangePushA)
  OWN(roctxRangePop) OWN(roctxRangeStartA) OWN(roctxRangeStop) OWN(roctxProfilerPause) OWN(roctxProfilerResume) abort();
}
}
