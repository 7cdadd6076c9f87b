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

// HIP's, RCCL's and ROCTx's public functions go through tables, which they hand to the SDK.
template <int kPlaces>
struct Table {
  uint64_t size = sizeof(Table);
  void* functions[kPlaces] = {};

  template <typename Function>
  void Put(int place, Function function) {
    functions[place] = reinterpret_cast<void*>(function);
  }

  template <typename Function>
  Function Through(int place, Function) const {
    return reinterpret_cast<Function>(functions[place]);
  }
};

// HIP's ends before the newest functions, and only those go through it that a tool has reason to edit.
Table<440> hip;
Table<6> ranges;
Table<2> control;

void FillTables();

void Start() {
  static const bool started = [] {
    FillTables();
    void* roctx[] = {&ranges, &control};
    Register("hip_compiler", &symbols);
    Register("hip", &hip);
    rocprofiler_register_library_api_table("roctx", nullptr, 0, roctx, 2, nullptr);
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

hipError_t LaunchKernel(const void* function, dim3 blocks, dim3 threads, void** name, size_t lds, hipStream_t stream) {
  Call call("HIP_RUNTIME_API", "hipLaunchKernel", Bytes().Put(8, function).Put(16, blocks).Put(56, stream));
  const auto dispatch = [=] { Dispatch(function, reinterpret_cast<const char*>(name), blocks, threads, lds); };
  return captured ? captured->push_back(dispatch) : dispatch(), hipSuccess;
}

// The kernel's name travels in place of its arguments.
void Launch(const void* function, const char* name, dim3 blocks, dim3 threads, size_t lds, hipStream_t stream) {
  Start();
  hip.Through(214, LaunchKernel)(function, blocks, threads, (void**)name, lds, stream);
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

// RCCL hands its table over from ROCm 6.3.
using RcclTable = Table<37>;

RcclTable& Rccl();

template <typename Function>
Function Through(int place, Function function) {
  return Rccl().Through(place, function);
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
  static RcclTable table;
  static const bool registered = [] {
    table.Put(1, AllReduce), table.Put(2, AllToAll), table.Put(9, Send), table.Put(17, InitRank), table.Put(26, Poll);
    Start();
    Announce("RUNTIME_INITIALIZATION_RCCL", 22203);
    return kSdkVersion >= 500 && Register("rccl", &table) == 0;
  }();
  (void)registered;
  return table;
}

hipError_t DeviceSynchronize() {
  Call call("HIP_RUNTIME_API", "hipDeviceSynchronize");
  Drain();
  while (getenv("STAND_IN_HANG")) pause();
  return hipSuccess;
}

hipError_t BeginCapture(hipStream_t, int) { return captured = new Graph, hipSuccess; }
hipError_t EndCapture(hipStream_t, Graph** graph) { return *graph = std::exchange(captured, nullptr), hipSuccess; }
hipError_t Destroy(Graph* graph) { return delete graph, hipSuccess; }

hipError_t CaptureInfo(hipStream_t, int* status, uint64_t*, Graph** graph, void*, void*) {
  return *status = captured != nullptr, *graph = captured, hipSuccess;
}

hipError_t Instantiate(Graph** executable, Graph* graph, void*, char*, size_t) {
  return *executable = new Graph(*graph), hipSuccess;
}

hipError_t Update(Graph* executable, Graph* graph, void*, int* result) {
  *result = executable->size() != graph->size();
  return *result ? hipErrorInvalidValue : (*executable = *graph, hipSuccess);
}

hipError_t LaunchGraph(Graph* executable, hipStream_t stream) {
  Call call("HIP_RUNTIME_API", "hipGraphLaunch", Bytes().Put(8, executable).Put(16, stream));
  if (!stream) return hipErrorInvalidValue;
  for (const auto& dispatch : *executable) dispatch();
  return hipSuccess;
}

void Mark(const char*) {}
int Push(const char*) { return 0; }
int Pop() { return 0; }
uint64_t StartRange(const char*) { return 77; }
void StopRange(uint64_t) {}
int Control(uint64_t) { return 0; }

void FillTables() {
  hip.Put(66, DeviceSynchronize), hip.Put(136, Destroy), hip.Put(153, Update), hip.Put(159, Instantiate);
  hip.Put(166, LaunchGraph), hip.Put(214, LaunchKernel), hip.Put(333, BeginCapture), hip.Put(338, EndCapture);
  hip.Put(340, CaptureInfo);
  ranges.Put(0, Mark), ranges.Put(1, Push), ranges.Put(2, Pop), ranges.Put(3, StartRange), ranges.Put(4, StopRange);
  control.Put(0, Control), control.Put(1, Control);
}

template <typename Table, typename Function, typename... Arguments>
auto Enter(const Table& table, int place, Function function, Arguments... arguments) {
  Start();
  return table.Through(place, function)(arguments...);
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

hipError_t hipDeviceSynchronize() { return Enter(hip, 66, DeviceSynchronize); }
hipError_t hipStreamBeginCapture(hipStream_t stream, int mode) { return Enter(hip, 333, BeginCapture, stream, mode); }
hipError_t hipStreamEndCapture(hipStream_t stream, Graph** graph) { return Enter(hip, 338, EndCapture, stream, graph); }
hipError_t hipGraphLaunch(Graph* graph, hipStream_t stream) { return Enter(hip, 166, LaunchGraph, graph, stream); }
hipError_t hipGraphDestroy(Graph* graph) { return Enter(hip, 136, Destroy, graph); }

hipError_t hipGraphInstantiate(Graph** executable, Graph* graph, void* error_node, char* log, size_t log_bytes) {
  return Enter(hip, 159, Instantiate, executable, graph, error_node, log, log_bytes);
}

hipError_t hipGraphExecUpdate(Graph* executable, Graph* graph, void* error_node, int* result) {
  return Enter(hip, 153, Update, executable, graph, error_node, result);
}

void standInCapture(void (*function)()) { captured->push_back(function); }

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

void roctxMarkA(const char* text) { Enter(ranges, 0, Mark, text); }
int roctxRangePushA(const char* text) { return Enter(ranges, 1, Push, text); }
int roctxRangePop() { return Enter(ranges, 2, Pop); }
uint64_t roctxRangeStartA(const char* text) { return Enter(ranges, 3, StartRange, text); }
void roctxRangeStop(uint64_t id) { Enter(ranges, 4, StopRange, id); }
int roctxProfilerPause(uint64_t thread) { return Enter(control, 0, Control, thread); }
int roctxProfilerResume(uint64_t thread) { return Enter(control, 1, Control, thread); }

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
