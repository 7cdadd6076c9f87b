// Graphs, as HIP's calls tell of them. HIP dispatches a graph's kernels inside hipGraphLaunch, on the calling thread,
// and the SDK names no node, so a kernel is known by its function, its size and its order.
//
// The calls are followed also while the gate is closed, or the numbers of the graphs' operations would slip.
#include <pthread.h>

#include <atomic>
#include <tuple>

#include "rocprofiler/back_end.h"
#include "rocprofiler/detour.h"
#include "rocprofiler/gate.h"
#include "rocprofiler/hip_calls.h"

namespace rhpc::rocprofiler {
namespace {

using graphs::Call;
using sdk::Pointer;

struct GraphLaunch {
  std::unique_ptr<graphs::Replay> replay;
  uint64_t opening;
};

std::optional<pthread_key_t> launch_key;  // as runtime_calls.cc's, for the same reason

const GraphLaunch* CurrentLaunch() {
  return launch_key ? static_cast<const GraphLaunch*>(pthread_getspecific(*launch_key)) : nullptr;
}

constexpr int kCaptureActive = 1;
constexpr uintptr_t kLegacyStream = 1;
std::atomic<sdk::CaptureInfo> get_capture_info{nullptr};

const void* GraphOf(const void* stream) {
  const sdk::CaptureInfo ask = get_capture_info;
  int status = 0;
  uint64_t id;
  const void* graph = nullptr;
  // The null stream is never captured, and asking about it during a capture is an error that the app would see.
  if (!ask || reinterpret_cast<uintptr_t>(stream) <= kLegacyStream) return nullptr;
  if (ask(stream, &status, &id, &graph, nullptr, nullptr) != 0) return nullptr;
  return status == kCaptureActive ? graph : nullptr;
}

template <typename Proceed>
int Replay(Proceed proceed, const void* executable) {
  GraphLaunch launch{graphs::Replay::Begin(executable), GateOpening()};
  if (!launch.replay) return proceed();
  pthread_setspecific(*launch_key, &launch);
  const Finally ending{[] { pthread_setspecific(*launch_key, nullptr); }};
  const int error = proceed();
  if (error) graphs::LoseTrack("a launch of their graph failed");
  return error;
}

// graphs::Follow reads only handles and addresses.
Pointer AsPointer(Pointer argument) { return argument; }
Pointer AsPointer(uint64_t) { return nullptr; }

template <size_t kPlace, typename Function>
void FollowCall(sdk::Table& table, Call call) {
  Detour<Function>::Install(table, kPlace, [call](auto proceed, auto... parameters) {
    const Pointer arguments[] = {AsPointer(parameters)...};
    if (call == Call::kLaunch) return Replay(proceed, arguments[0]);
    if (call == Call::kDestroy) return graphs::Follow(call, arguments, true), proceed();
    const int error = proceed();
    graphs::Follow(call, arguments, !error);
    return error;
  });
}

template <typename... Rest>
void NoteLaunch(Pointer stub, sdk::Dimensions workgroups, sdk::Dimensions, Pointer, size_t, Pointer stream, Rest...) {
  graphs::NoteLaunchInCapture(stream, {0, reinterpret_cast<uint64_t>(stub), workgroups.x});
}

// A module's function has no stub. Six sizes and the bytes of LDS come before the stream.
template <typename... Rest>
void NoteLaunch(Pointer, uint32_t, Rest... rest) {
  graphs::NoteLaunchInCapture(std::get<6>(std::tuple(rest...)), {});
}

template <size_t kPlace, typename Function>
void FollowLaunch(sdk::Table& table) {
  Detour<Function>::Install(table, kPlace, [](auto proceed, auto... parameters) {
    if (graphs::IsAnyCaptureOpen()) NoteLaunch(parameters...);
    return proceed();
  });
}

}  // namespace

void FollowGraphs() {
  pthread_key_t key;
  if (!host->is_on("ROCPROF_RCCL_API_TRACE") || pthread_key_create(&key, nullptr) != 0) return;
  launch_key = key;
  graphs::Start(host, GraphOf);
  EditTable<sdk::kHipTable>("HIP", [](sdk::Table& table) {
    get_capture_info = reinterpret_cast<sdk::CaptureInfo>(EntryOf(table, sdk::kCaptureInfoPlace));
#define RHPC_FOLLOW_CALL(function, place, parameters) \
  FollowCall<place, int parameters>(table, graphs::CallNamed(#function));
#define RHPC_FOLLOW_LAUNCH(function, place, parameters) FollowLaunch<place, int parameters>(table);
    using namespace sdk;
    RHPC_HIP_GRAPH_PLACES(RHPC_FOLLOW_CALL)
    RHPC_HIP_LAUNCH_PLACES(RHPC_FOLLOW_LAUNCH)
  });
}

graphs::Replay* CurrentReplay() {
  const GraphLaunch* launch = CurrentLaunch();
  return launch ? launch->replay.get() : nullptr;
}

bool HasReplayLostKernels() {
  const GraphLaunch* launch = CurrentLaunch();
  return launch && launch->opening != GateOpening();
}

}  // namespace rhpc::rocprofiler
