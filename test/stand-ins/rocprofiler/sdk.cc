// A stand-in for rocprofiler-sdk: tools, contexts and callback tracing.
#include "sdk.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <sstream>
#include <utility>

struct Subscription {
  uint64_t context;
  int domain;
  std::vector<int> operations;
  void (*callback)();
  void* data;
};

std::atomic<bool> context_started[16];

namespace {

const bool kFirstFamily = kSdkVersion < 10000;

struct Domain {
  std::string name;
  std::vector<std::string> operations;
  int since = 0;
};

// The numbers are not the real ones, and differ between the families: a tool has to look them up.
const std::vector<Domain>& Domains() {
  static const auto* domains = [] {
    auto* all = new std::vector<Domain>{
        {"HSA_CORE_API", {"hsa_init"}},
        {"HSA_AMD_EXT_API", {"hsa_amd_memory_pool_allocate"}},
        {"HSA_IMAGE_EXT_API", {"hsa_ext_image_destroy"}},
        {"HSA_FINALIZE_EXT_API", {"hsa_ext_program_destroy"}},
        {"HIP_RUNTIME_API",
         {"hipDeviceSynchronize", "hipFree", "hipGetDeviceCount", "hipLaunchKernel", "hipMalloc", "hipMemcpy",
          "hipMemcpyAsync", "hipSetDevice", "hipStreamCreate", "hipLaunchKernelExC", "hipGraphLaunch"}},
        {"HIP_COMPILER_API", {"__hipRegisterFatBinary"}},
        {"CODE_OBJECT",
         {"CODE_OBJECT_NONE", "CODE_OBJECT_LOAD", "CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER",
          "CODE_OBJECT_HOST_KERNEL_SYMBOL_REGISTER"}},
        {"SCRATCH_MEMORY", {"SCRATCH_MEMORY_NONE", "SCRATCH_MEMORY_ALLOC", "SCRATCH_MEMORY_FREE"}},
        {"KERNEL_DISPATCH", {"KERNEL_DISPATCH_NONE", "KERNEL_DISPATCH_ENQUEUE", "KERNEL_DISPATCH_COMPLETE"}},
        {"MEMORY_COPY",
         {"MEMORY_COPY_NONE", "MEMORY_COPY_HOST_TO_HOST", "MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_HOST",
          "MEMORY_COPY_DEVICE_TO_DEVICE"}},
        {"RCCL_API", {"ncclAllReduce", "ncclAllToAll", "ncclCommGetAsyncError", "ncclCommInitRank", "ncclSend"}, 500},
        {"MEMORY_ALLOCATION", {"MEMORY_ALLOCATION_NONE", "MEMORY_ALLOCATION_ALLOCATE", "MEMORY_ALLOCATION_FREE"}, 600},
        {"RUNTIME_INITIALIZATION",
         {"RUNTIME_INITIALIZATION_NONE", "RUNTIME_INITIALIZATION_HIP", "RUNTIME_INITIALIZATION_RCCL"},
         600},
        {"ROCDECODE_API", {"rocDecCreateDecoder"}, 600},
        {"ROCJPEG_API", {"rocJpegCreate"}, 10000},
    };
    all->erase(std::remove_if(all->begin(), all->end(), [](auto& domain) { return domain.since > kSdkVersion; }),
               all->end());
    if (kFirstFamily) std::reverse(all->begin(), all->end());
    all->insert(all->begin(), Domain{"NONE", {}});
    return all;
  }();
  return *domains;
}

struct Request {
  uint64_t context;
  int (*callback)(uint64_t, uint64_t, int, int, uint64_t, uint64_t*, void*);
  void* data;
} request;

struct TableHook {
  void (*callback)(int, uint64_t, uint64_t, void**, uint64_t, void*);
  int kind;
  void* data;
};
auto& table_hooks = *new std::vector<TableHook>;

struct Tool {
  size_t size;
  int (*initialize)(void (*)(), void*);
  void (*finalize)(void*);
  void* data;
};
using Configure = Tool* (*)(uint32_t, const char*, uint32_t, void*);

constexpr uint64_t kClientHandle = 4242;
struct Client {
  Configure configure;
  Tool* tool;
  uint64_t id[3];
};
auto& clients = *new std::list<Client>;

auto& subscriptions = *new std::list<Subscription>;
std::atomic<uint64_t> last_correlation;
thread_local uint64_t open_correlation;
uint64_t contexts;
const pid_t first_pid = getpid();
bool configuring, interposed;
std::atomic<bool> queues_live, holding_starts;
int initialized, finalized;
void (*drain_gpus)();

void Finalize() {
  if (finalized) return;
  // In a forked child, the real SDK waits for ever here for the parent's kernels, or for its counting thread.
  if (getpid() != first_pid && ((queues_live && !subscriptions.empty()) || CountingContext())) abort();
  finalized = -1;
  holding_starts = false;
  drain_gpus();
  for (const auto& [configure, tool, id] : clients) {
    if (tool && id[kFirstFamily ? 1 : 2] == kClientHandle) tool->finalize(tool->data);
  }
  finalized = 1;
  if (getenv("STAND_IN_COUNT_CORRELATIONS")) printf("%lu\n", last_correlation.load());
}

template <size_t kRecordBytes>
void CallBack(const Subscription& subscription, const Bytes& bytes, uint64_t* slot) {
  struct Record {
    uint64_t words[kRecordBytes / 8];
  } record;
  memcpy(&record, bytes.data, sizeof record);
  reinterpret_cast<void (*)(Record, uint64_t*, void*)>(subscription.callback)(record, slot, subscription.data);
}

void AddClient(void* configure) {
  const auto same = [=](const Client& client) { return client.configure == configure; };
  if (!configure || std::any_of(clients.begin(), clients.end(), same)) return;
  clients.push_back({reinterpret_cast<Configure>(configure)});
}

// Takes the tools once and for all. Like the SDKs after 1.1, it leaves its own path in the environment.
void Initialize(void* forced) {
  static const char kVersionText[] = "stand-in";
  if (std::exchange(initialized, 1)) return;
  Dl_info self;
  dladdr(kVersionText, &self);
  setenv("ROCPROFILER_REGISTER_LIBRARY", self.dli_fname, 0);
  AddClient(forced);
  std::istringstream named(getenv("ROCP_TOOL_LIBRARIES") ? getenv("ROCP_TOOL_LIBRARIES") : "");
  for (std::string path; getline(named, path, ':');) {
    void* library = dlopen(path.c_str(), RTLD_LAZY);
    if (!library) abort();
    AddClient(dlsym(library, "rocprofiler_configure"));
  }
  AddClient(dlsym(RTLD_DEFAULT, "rocprofiler_configure"));
  uint32_t priority = 0;
  for (auto& [configure, tool, id] : clients) {
    id[kFirstFamily ? 1 : 2] = kClientHandle;
    tool = configure(kSdkVersion, kVersionText, priority++, id);
    configuring = true;
    if (tool) tool->initialize(Finalize, tool->data);
    configuring = false;
  }
  if (!clients.empty()) atexit(Finalize);
  const char* choice = getenv("ROCPROFILER_QUEUE_INTERPOSITION");
  interposed = kSdkVersion >= 10302 && !(choice && choice == std::string("0"));
  if (getenv("STAND_IN_TELL_INTERPOSITION")) puts(interposed ? "interposed" : "intercepted");
}

bool FollowsQueues(uint64_t context) {
  return std::any_of(subscriptions.begin(), subscriptions.end(), [=](const Subscription& subscription) {
    const std::string& domain = Domains()[subscription.domain].name;
    return subscription.context == context && (domain == "KERNEL_DISPATCH" || domain == "SCRATCH_MEMORY");
  });
}

}  // namespace

void DrainAtExit(void (*drain)()) {
  drain_gpus = drain;
  atexit(Finalize);
}

Traced::Traced(const std::string& domain, const std::string& operation, Kind kind)
    : kind_(kind), thread_(syscall(SYS_gettid)) {
  if (domain == "KERNEL_DISPATCH") queues_live = true;
  const auto& domains = Domains();
  domain_ =
      std::find_if(domains.begin(), domains.end(), [&](auto& each) { return each.name == domain; }) - domains.begin();
  for (const Subscription& subscription : subscriptions) {
    if (subscription.domain != domain_ || !context_started[subscription.context]) continue;
    const auto& names = domains[domain_].operations;
    const auto& wanted = subscription.operations;
    operation_ = std::find(names.begin(), names.end(), operation) - names.begin();
    if (wanted.empty() || std::count(wanted.begin(), wanted.end(), operation_))
      listeners_.push_back({&subscription, 0, 0});
  }
  if (!heard() || kind == kNews) return;
  correlation_ = kind == kWork && open_correlation ? open_correlation : ++last_correlation;
  for (Listener& listener : listeners_) {
    if (domain != "KERNEL_DISPATCH" || request.context != listener.subscription->context) continue;
    request.callback(thread_, request.context, 11, 1, correlation_, &listener.external, request.data);
  }
}

void Traced::Enter(Bytes payload) {
  if (heard() && kind_ == kCall) outer_correlation_ = std::exchange(open_correlation, correlation_);
  Deliver(1, payload);
}

void Traced::Exit(Bytes payload) {
  Deliver(2, payload);
  if (heard() && kind_ == kCall) open_correlation = outer_correlation_;
}

void Traced::Tell(Bytes payload) { Deliver(0, payload); }

void Traced::Precede(const std::string& operation, Bytes payload) const {
  if (!heard()) return;
  const auto& names = Domains()[domain_].operations;
  Traced other = *this;
  other.operation_ = std::find(names.begin(), names.end(), operation) - names.begin();
  const auto is_deaf = [&](const Listener& listener) {
    const auto& wanted = listener.subscription->operations;
    return !wanted.empty() && !std::count(wanted.begin(), wanted.end(), other.operation_);
  };
  other.listeners_.erase(std::remove_if(other.listeners_.begin(), other.listeners_.end(), is_deaf),
                         other.listeners_.end());
  for (const int phase : {1, 2}) other.Deliver(phase, payload);
}

void Traced::Deliver(int phase, Bytes& payload) {
  const size_t kKind = kFirstFamily ? 32 : 40;
  for (auto& [subscription, external, slot] : listeners_) {
    Bytes bytes;
    bytes.Put(0, subscription->context).Put(8, thread_).Put(16, correlation_).Put(24, external);
    bytes.Put(kKind, domain_).Put(kKind + 4, operation_).Put(kKind + 8, phase).Put<void*>(kKind + 16, payload.data);
    (kFirstFamily ? CallBack<56> : CallBack<64>)(*subscription, bytes, &slot);
  }
}

extern "C" {

int rocprofiler_set_api_table(const char* name, uint64_t version, uint64_t instance, void** tables, uint64_t count) {
  Initialize(nullptr);
  const std::map<std::string, std::vector<int>> kinds = {{"hip", {2}}, {"roctx", {8, 16}}, {"rccl", {64}}};
  for (size_t table = 0; kinds.count(name) && table < count; table++) {
    for (const auto& [callback, kind, data] : table_hooks) {
      if (kind == kinds.at(name).at(table)) callback(kind, version, instance, tables + table, 1, data);
    }
  }
  return 0;
}

int rocprofiler_at_intercept_table_registration(decltype(TableHook::callback) callback, int kind, void* data) {
  if (!configuring) return 1;
  return table_hooks.push_back({callback, kind, data}), 0;
}

int rocprofiler_is_initialized(int* status) { return *status = initialized, 0; }

int rocprofiler_force_configure(void* configure) {
  if (initialized) return 16;
  setenv("ROCPROFILER_REGISTER_FORCE_LOAD", "1", 1);
  return Initialize(configure), 0;
}

int rocprofiler_get_version(uint32_t* major, uint32_t* minor, uint32_t* patch) {
  *major = kSdkVersion / 10000;
  *minor = kSdkVersion / 100 % 100;
  *patch = kSdkVersion % 100;
  return 0;
}

const char* rocprofiler_get_status_string(int status) { return status == 38 ? "too many for the hardware" : "refused"; }
int rocprofiler_is_finalized(int* status) { return *status = finalized, 0; }
int rocprofiler_create_context(uint64_t* context) { return configuring && !*context ? (*context = ++contexts, 0) : 1; }

// In the real SDK, this can hang the GPU where the queues are interposed and live.
int rocprofiler_start_context(uint64_t context) {
  if (interposed && queues_live && FollowsQueues(context)) abort();
  while (holding_starts) usleep(1000);
  return context_started[context] = true, 0;
}

// In the real SDK, stopping a context that counts can hang the GPU.
int rocprofiler_stop_context(uint64_t context) {
  if (context == CountingContext()) abort();
  return context_started[context] = false, 0;
}

void standInHoldStarts() { holding_starts = true; }

void standInAwait(bool following) {
  holding_starts = false;
  for (uint64_t context = 1; context <= contexts; context++) {
    while (FollowsQueues(context) && context_started[context] != following) usleep(1000);
  }
}

int rocprofiler_iterate_callback_tracing_kinds(int (*visit)(int, void*), void* data) {
  for (size_t kind = 0; kind < Domains().size(); kind++) visit(kind, data);
  return 0;
}

int rocprofiler_query_callback_tracing_kind_name(int kind, const char** name, uint64_t*) {
  return *name = Domains().at(kind).name.c_str(), 0;
}

int rocprofiler_iterate_callback_tracing_kind_operations(int kind, int (*visit)(int, int, void*), void* data) {
  for (size_t operation = 0; operation < Domains().at(kind).operations.size(); operation++)
    visit(kind, operation, data);
  return 0;
}

int rocprofiler_query_callback_tracing_kind_operation_name(int kind, int operation, const char** name, uint64_t*) {
  // Older releases leave the domain's name out of some of its operations' names.
  const Domain& domain = Domains().at(kind);
  const bool bare =
      (domain.name == "CODE_OBJECT" && kSdkVersion < 600) || (domain.name == "MEMORY_COPY" && kSdkVersion < 500);
  return *name = domain.operations.at(operation).c_str() + (bare ? domain.name.size() + 1 : 0), 0;
}

int rocprofiler_configure_callback_tracing_service(uint64_t context, int kind, const int* operations, size_t count,
                                                   void (*callback)(), void* data) {
  if (!configuring || kind <= 0) return 1;
  subscriptions.push_back({context, kind, {operations, operations + count}, callback, data});
  return 0;
}

int rocprofiler_configure_external_correlation_id_request_service(uint64_t context, const int* kinds, size_t count,
                                                                  decltype(request.callback) callback, void* data) {
  if (!configuring || count != 1 || kinds[0] != 11) return 1;
  return request = {context, callback, data}, 0;
}

int rocprofiler_query_available_agents(int version, int (*receive)(int, const void**, size_t, void*), size_t size,
                                       void* data) {
  if (version != 1 || size > 296) return 1;
  struct {
    alignas(8) char bytes[296];
  } agents[4] = {};
  std::vector<const void*> pointers;
  for (int node = 0; node < (getenv("STAND_IN_NO_GPU") ? 2 : 4); node++) {
    // As a device cgroup does.
    if (getenv("STAND_IN_HIDDEN_NODE") && node == atoi(getenv("STAND_IN_HIDDEN_NODE"))) continue;
    const bool is_gpu = node >= 2;
    const auto put = [&](size_t offset, auto value) { memcpy(agents[node].bytes + offset, &value, sizeof value); };
    put(8, AgentOfNode(node));
    put(16, is_gpu ? 2 : 1);
    put(108, 0xc000 + (node << 8));
    put(248, is_gpu ? "gfx942" : "processor");
    put(264, +"Stand-in");
    put(280, node);
    pointers.push_back(agents[node].bytes);
  }
  return receive(version, pointers.data(), pointers.size(), data);
}
}
