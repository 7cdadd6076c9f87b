// CUPTI's callbacks, which run on the app's threads.
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>

#include "cupti/back_end.h"

namespace rhpc::cupti {
namespace {

struct Watched {
  KeptText name;  // 0 unless the call is recorded
  bool launches;
  GraphRole in_graphs;
};

using WatchList = std::array<Watched, kCallbackIds>;
WatchList runtime_calls, driver_calls;
std::atomic<int> interruptions{0};

// Launches that wait for their records. Some never get one, as under graph capture, so when the newer half is full
// the older is dropped. A graph's operations count towards that too, since its launches keep them past its end.
struct Launches {
  static constexpr size_t kHalf = 1 << 15;
  std::mutex mutex;
  std::unordered_map<uint32_t, Launch> newer, older;
  size_t operations_in_newer = 0;
};
Launches& launches = *new Launches();

struct Streams {
  std::mutex mutex;
  std::unordered_map<uint32_t, CUstream> handles;
};
Streams& streams = *new Streams();

bool Has(std::string_view name, std::string_view part) { return name.find(part) != std::string_view::npos; }

bool StartsGpuWork(std::string_view name) {
  return (Has(name, "Launch") || Has(name, "Memcpy")) && !Has(name, "HostFunc") && !Has(name, "Node");
}

// A graph's launch does too: CUPTI holds it up while it prepares a record for each kernel.
bool Blocks(std::string_view name) {
  if (Has(name, "GraphLaunch")) return true;
  if (Has(name, "Async") || Has(name, "Graph")) return false;
  return Has(name, "Synchronize") || Has(name, "Memcpy") || Has(name, "cudaFree") || Has(name, "cuMemFree");
}

// `cudaMemcpy_ptds_v7000` is cudaMemcpy to the programmer.
std::string_view PublicName(std::string_view name) { return name.substr(0, name.find('_', 2)); }

void NoteLaunch(const CUpti_CallbackData& call, std::unique_ptr<graphs::Replay> replay) {
  static thread_local const auto thread = static_cast<int32_t>(syscall(SYS_gettid));
  Launch launch{host->link(),    host->range(),     NextDispatch(), thread,
                call.contextUid, host->is_paused(), BootNs(),       std::move(replay)};
  const std::lock_guard lock(launches.mutex);
  if (launches.newer.size() + launches.operations_in_newer >= Launches::kHalf) {
    launches.operations_in_newer = 0;
    launches.older.clear();
    launches.older.swap(launches.newer);
  }
  if (launch.replay) launches.operations_in_newer += launch.replay->new_operations();
  launches.newer[call.correlationId] = std::move(launch);
}

// The runtime calls the driver, and only the outer call is recorded.
void OnCall(const Watched& watched, const CUpti_CallbackData& call) {
  static thread_local int depth = 0, interruptions_seen = 0;
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  const int count = interruptions.load(std::memory_order_relaxed);
  if (std::exchange(interruptions_seen, count) != count && std::exchange(depth, 0)) host->end_call();
  auto replay = watched.in_graphs.matters() ? OnGraphCall(watched.in_graphs, call) : nullptr;
  if (entering && watched.launches) NoteLaunch(call, std::move(replay));
  if (watched.in_graphs.matters()) FollowUnended(watched.in_graphs, call);
  if (!watched.name) return;
  if (entering && depth++ == 0) host->begin_call(Api::kHipRuntime, watched.name, call.correlationId);
  if (!entering && depth && --depth == 0) host->end_call();
}

void NoteStream(CUcontext context, CUstream stream) {
  uint32_t id;
  if (api.cuptiGetStreamIdEx(context, stream, 0, &id) != CUPTI_SUCCESS) return;
  const std::lock_guard lock(streams.mutex);
  streams.handles[id] = stream;
}

void Watch(CUpti_CallbackDomain domain, WatchList& list, std::vector<CallbackId>& chosen) {
  constexpr char kVariable[] = "ROCPROF_HIP_RUNTIME_API_TRACE";
  const bool driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
  const bool all = host->is_on(kVariable), blocking = all || !*host->setting(kVariable);
  for (uint32_t id = 1; id < list.size(); id++) {
    const char* name = nullptr;
    if (api.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name) continue;
    if ((all && !driver) || (blocking && Blocks(name))) list[id].name = host->Keep(PublicName(name));
    list[id].launches = driver && StartsGpuWork(name);
    if (driver) list[id].in_graphs = GraphRoleOf(name);
    if (list[id].name || list[id].launches || list[id].in_graphs.matters()) chosen.emplace_back(domain, id);
  }
}

void OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  const bool is_stream = id == CUPTI_CBID_RESOURCE_STREAM_CREATED;
  if (!is_stream && id != CUPTI_CBID_RESOURCE_CONTEXT_CREATED) return OnGraphNode(id, resource);
  // The trace starts with the first context, so that a launcher which only counts the GPUs leaves none.
  if (host->recording()) AgentOf(0);
  NoteStream(resource.context, is_stream ? resource.resourceHandle.stream : nullptr);
}

}  // namespace

std::vector<CallbackId> ChooseCallbacks() {
  std::vector<CallbackId> chosen = StartGraphs();
  chosen.emplace_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
  chosen.emplace_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_STREAM_CREATED);
  Watch(CUPTI_CB_DOMAIN_RUNTIME_API, runtime_calls, chosen);
  Watch(CUPTI_CB_DOMAIN_DRIVER_API, driver_calls, chosen);
  return chosen;
}

void OnCallback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return OnResource(id, *static_cast<const CUpti_ResourceData*>(data));
  if (id >= kCallbackIds) return;
  const auto* call = static_cast<const CUpti_CallbackData*>(data);
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) OnCall(runtime_calls[id], *call);
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) OnCall(driver_calls[id], *call);
}

void ForgetOpenCalls() { interruptions++; }

std::optional<Launch> TakeLaunch(uint32_t correlation, bool keep) {
  const std::lock_guard lock(launches.mutex);
  for (auto* half : {&launches.newer, &launches.older}) {
    const auto found = half->find(correlation);
    if (found == half->end()) continue;
    const Launch launch = found->second;
    if (!keep) half->erase(found);
    return launch;
  }
  return std::nullopt;
}

int64_t NextDispatch() {
  static std::atomic<int64_t> count{0};
  return count.fetch_add(1, std::memory_order_relaxed) + 1;
}

int64_t StreamOf(uint32_t id) {
  const std::lock_guard lock(streams.mutex);
  // The driver's own streams, as in graphs, have no handle. No real one is odd and this large.
  const auto stand_in = reinterpret_cast<CUstream>(~(uintptr_t{id} << 1));
  const auto found = streams.handles.find(id);
  return host->stream_id(found == streams.handles.end() ? stand_in : found->second);
}

}  // namespace rhpc::cupti
