// Graphs, as HIP's calls tell of them. HIP dispatches a graph's kernels inside hipGraphLaunch, on the calling thread,
// and the SDK names no node, so a kernel is known by its function, its size and its order.
#include <link.h>
#include <pthread.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <utility>

#include "rocprofiler/back_end.h"
#include "rocprofiler/gate.h"
#include "rocprofiler/hip_calls.h"

namespace rhpc::rocprofiler {
namespace {

using graphs::Call;

std::optional<pthread_key_t> replay_key;  // as runtime_calls.cc's, for the same reason

using CaptureInfo = int (*)(const void* stream, int* status, uint64_t* id, const void** graph, void*, void*);
constexpr int kCaptureActive = 1;
constexpr uintptr_t kLegacyStream = 1;
std::atomic<CaptureInfo> get_capture_info{nullptr};

// HIP is loaded by now, though perhaps privately and under a name of a wheel's choosing. Of several copies none is
// asked, since one that the app does not use would start in the middle of its capture.
void FindCaptureInfo() {
  constexpr char kFunction[] = "hipStreamGetCaptureInfo_v2";
  if (get_capture_info) return;
  const char* path = nullptr;
  const auto is_second = [](dl_phdr_info* module, size_t, void* path) -> int {
    return std::strstr(module->dlpi_name, "/libamdhip64") &&
           std::exchange(*static_cast<const char**>(path), module->dlpi_name);
  };
  if (dl_iterate_phdr(is_second, &path)) return;
  void* found = host->look_up(RTLD_DEFAULT, kFunction);
  if (void* hip = path && !found ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr)
    found = host->look_up(hip, kFunction);
  dlerror();
  get_capture_info = reinterpret_cast<CaptureInfo>(found);
}

const void* GraphOf(const void* stream) {
  const CaptureInfo ask = get_capture_info;
  int status = 0;
  uint64_t id;
  const void* graph = nullptr;
  // The null stream is never captured, and asking about it during a capture is an error that the app would see.
  if (!ask || reinterpret_cast<uintptr_t>(stream) <= kLegacyStream) return nullptr;
  if (ask(stream, &status, &id, &graph, nullptr, nullptr) != 0) return nullptr;
  return status == kCaptureActive ? graph : nullptr;
}

template <typename Value>
Value ArgumentAt(const Event& event, size_t offset) {
  Value value;
  std::memcpy(&value, event.Argument(offset), sizeof value);
  return value;
}

class GraphCalls final : public Listener {
 public:
  GraphCalls(const sdk::Domain& hip, sdk::Handle context, sdk::Handle while_capturing)
      : context_(context), while_capturing_(while_capturing) {
    for (const char* name : hip.operations()) calls_.push_back(graphs::CallNamed(name));
  }

  std::vector<int> Wanted() const {
    std::vector<int> operations;
    for (size_t operation = 0; operation < calls_.size(); operation++) {
      if (calls_[operation] != Call::kNone) operations.push_back(operation);
    }
    return operations;
  }

  void Hear(const Event& event, sdk::Slot&) override {
    const Call call = calls_.at(event.operation);
    const bool entering = event.phase == sdk::kPhaseEnter;
    const auto* arguments = reinterpret_cast<const void* const*>(event.Argument(0));
    if (call == Call::kLaunch) {
      delete CurrentReplay();
      pthread_setspecific(*replay_key, entering ? graphs::Replay::Begin(arguments[0]).release() : nullptr);
    } else if (entering == (call == Call::kDestroy)) {
      // The result lies elsewhere in each release. A call that fails makes no handle, but an update has to be asked.
      const auto* update_result = call == Call::kUpdate ? static_cast<const int*>(arguments[3]) : nullptr;
      if (call == Call::kBeginCapture || call == Call::kCaptureInto) FindCaptureInfo();
      graphs::Follow(call, arguments, !update_result || *update_result == 0);
      FollowLaunchesWhileCapturing();
    }
    if (entering || HasRoomForGraphCall()) return;
    graphs::Stop("rocprofiler-sdk has reached --max-sdk-memory");
    sdk::api.stop_context(context_);
  }

 private:
  // In a context of their own, since graphs are often captured while recording is paused.
  void FollowLaunchesWhileCapturing() {
    const std::lock_guard lock(mutex_);
    if (following_ == (graphs::IsAnyCaptureOpen() && !IsSdkFull())) return;
    following_ = !following_;
    (following_ ? sdk::api.start_context : sdk::api.stop_context)(while_capturing_);
  }

  std::vector<Call> calls_;
  const sdk::Handle context_, while_capturing_;
  std::mutex mutex_;
  bool following_ = false;
};

class CapturedLaunches final : public Listener {
 public:
  explicit CapturedLaunches(const sdk::Domain& hip) {
#define RHPC_USES_STREAM(function, offset) Add(hip, #function, offset);
    RHPC_HIP_STREAM_CALLS(RHPC_USES_STREAM)
  }

  std::vector<int> Wanted() const {
    std::vector<int> operations;
    for (const Launch& launch : launches_) operations.push_back(launch.operation);
    return operations;
  }

  void Hear(const Event& event, sdk::Slot&) override {
    for (const Launch& launch : launches_) {
      if (launch.operation != event.operation || event.phase != sdk::kPhaseEnter) continue;
      graphs::Kernel kernel;
      if (launch.is_by_stub)
        kernel = {0, ArgumentAt<uint64_t>(event, 0), ArgumentAt<uint32_t>(event, kWorkgroupsOffset)};
      graphs::NoteLaunchInCapture(ArgumentAt<const void*>(event, launch.stream_offset), kernel);
    }
  }

 private:
  struct Launch {
    int operation;
    size_t stream_offset;
    bool is_by_stub;
  };

  void Add(const sdk::Domain& hip, std::string_view name, size_t stream_offset) {
    if (name.find("Kernel") == name.npos || hip.Find(name) < 0) return;
    launches_.push_back({hip.Find(name), stream_offset, name.find("Module") == name.npos});
  }

  std::vector<Launch> launches_;
};

}  // namespace

void FollowGraphs(sdk::Handle context, sdk::Handle while_capturing) {
  pthread_key_t key;
  if (!host->is_on("ROCPROF_RCCL_API_TRACE") || pthread_key_create(&key, nullptr) != 0) return;
  replay_key = key;
  graphs::Start(host, GraphOf);
  const sdk::Domain hip("HIP_RUNTIME_API");
  // With no operations, the SDK would report all.
  const auto listen = [&](sdk::Handle in, auto* listener) {
    if (const std::vector<int> wanted = listener->Wanted(); !wanted.empty()) Listen(in, hip, *listener, wanted);
  };
  listen(while_capturing, new CapturedLaunches(hip));
  listen(context, new GraphCalls(hip, context, while_capturing));
}

graphs::Replay* CurrentReplay() {
  return replay_key ? static_cast<graphs::Replay*>(pthread_getspecific(*replay_key)) : nullptr;
}

}  // namespace rhpc::rocprofiler
