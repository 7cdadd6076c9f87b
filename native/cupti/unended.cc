// The kernel at which each context's work stands.
//
// CUPTI hands out no record before its kernel has ended, and completes records in the order of their launches. So that
// kernel belongs to the earliest launch that no record has reached. A graph's kernels are known from its capture.
#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>

#include "cupti/back_end.h"

namespace rhpc::cupti {
namespace {

// In the order of their capture, with null for a node whose kernels are unknown.
using Names = std::vector<const KernelName*>;

struct Awaited {
  uint32_t correlation;
  const char* symbol;  // the driver's, which may be gone by the time it is read
  std::shared_ptr<const Names> graph;
};

struct Queue {
  std::deque<Awaited> launches;
  Names ended_of_first;
  uint32_t device = 0;

  void Pop() { launches.pop_front(), ended_of_first.clear(); }
};

struct State {
  std::mutex mutex;
  std::map<uint32_t, Queue> queues;  // by context
  std::map<const void*, Names> being_captured;
  std::map<const void*, std::shared_ptr<const Names>> graphs;
};

State& state = *new State();
std::atomic<bool> records_come{false};
thread_local const char* being_launched = nullptr;

// Null unless a symbol is there.
const KernelName* NameAt(const char* address) {
  constexpr size_t kLongest = 16 << 10;
  if (!address) return nullptr;
  std::string text(kLongest, '\0');
  text.resize(host->read_cautiously(address, text.data(), text.size()));
  const auto end = std::find_if(text.begin(), text.end(), [](char letter) { return letter < ' ' || letter > '~'; });
  return end != text.begin() && end != text.end() && !*end ? &NameOf(text.c_str()) : nullptr;
}

// Short of memory, it starts afresh.
template <typename Step>
void Locked(Step step) {
  const std::lock_guard lock(state.mutex);
  try {
    step();
  } catch (const std::bad_alloc&) {
    state.queues.clear(), state.being_captured.clear(), state.graphs.clear();
  }
}

void Await(const CUpti_CallbackData& call, const char* symbol, const void* executable) {
  constexpr size_t kMostLaunches = 1 << 15;
  // What is launched into a capture gets no record, and a callback cannot ask which streams those are.
  if (!records_come || graphs::IsAnyCaptureOpen()) return;
  Locked([&] {
    const auto graph = executable ? state.graphs.find(executable) : state.graphs.end();
    if (executable && graph == state.graphs.end()) return;
    Queue& queue = state.queues[call.contextUid];
    if (queue.launches.size() == kMostLaunches) queue.Pop();
    queue.launches.push_back({call.correlationId, symbol, executable ? graph->second : nullptr});
  });
}

void Withdraw(const CUpti_CallbackData& call) {
  Locked([&] {
    auto& launches = state.queues[call.contextUid].launches;
    const auto is_it = [&](const Awaited& one) { return one.correlation == call.correlationId; };
    launches.erase(std::remove_if(launches.begin(), launches.end(), is_it), launches.end());
  });
}

void CopyGraph(const void* to, const void* from) {
  const auto found = state.graphs.find(from);
  found == state.graphs.end() ? void(state.graphs.erase(to)) : void(state.graphs[to] = found->second);
}

void FollowGraph(GraphRole role, const void* const* arguments) {
  using graphs::Call;
  const Call call = role.call;
  const auto made = [&](size_t at) {
    return arguments[at] ? *static_cast<const void* const*>(arguments[at]) : nullptr;
  };
  if (call == Call::kCopy) CopyGraph(made(0), arguments[1]);
  if (call == Call::kUpdate) CopyGraph(arguments[0], arguments[1]);
  if (call == Call::kAddChild) state.graphs.erase(arguments[1]);
  if (call == Call::kReplaceChild || role.switches_node) state.graphs.erase(arguments[0]);
  if (call != Call::kEndCapture) return;
  state.graphs.erase(made(1));
  auto captured = state.being_captured.extract(made(1));
  if (!captured || std::count(captured.mapped().begin(), captured.mapped().end(), nullptr)) return;
  state.graphs[made(1)] = std::make_shared<const Names>(std::move(captured.mapped()));
}

// Null if others have run than were captured.
const KernelName* FirstUnended(const Names& captured, const Names& ended) {
  std::unordered_map<const KernelName*, size_t> counts;
  for (const KernelName* name : ended) counts[name]++;
  const KernelName* first = nullptr;
  size_t found = 0;
  for (const KernelName* name : captured) {
    size_t& left = counts[name];
    if (left)
      left--, found++;
    else if (!first)
      first = name;
  }
  return found == ended.size() ? first : nullptr;
}

}  // namespace

void AwaitRecords(bool will_come) {
  records_come = will_come;
  ForgetAwaited();
}

void ForgetAwaited() {
  Locked([] { state.queues.clear(); });
}

void FollowUnended(GraphRole role, const CUpti_CallbackData& call) {
  using graphs::Call;
  const auto* arguments = static_cast<const void* const*>(call.functionParams);
  if (!arguments) return;
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (role.launches) Await(call, being_launched = call.symbolName, nullptr);
    if (role.call == Call::kLaunch) Await(call, nullptr, arguments[0]);
    if (role.call == Call::kDestroy) Locked([&] { state.graphs.erase(arguments[0]); });
    return;
  }
  being_launched = nullptr;
  if (role.launches || role.call == Call::kLaunch) return Succeeded(call) ? void() : Withdraw(call);
  Locked([&] {
    if (Succeeded(call)) FollowGraph(role, arguments);
    if (!graphs::IsAnyCaptureOpen()) state.being_captured.clear();
  });
}

void NoteCapturedNode(const CUpti_GraphData& node) {
  constexpr int kConditional = 13;  // from CUDA 12.3
  const bool is_kernel = node.nodeType == CU_GRAPH_NODE_TYPE_KERNEL;
  if (!is_kernel && node.nodeType != CU_GRAPH_NODE_TYPE_GRAPH && int{node.nodeType} != kConditional) return;
  Locked([&] { state.being_captured[node.graph].push_back(NameAt(is_kernel ? being_launched : nullptr)); });
}

void NoteKernelEnded(uint32_t context, uint32_t correlation, uint32_t device, const KernelName& name) {
  Locked([&] {
    Queue& queue = state.queues[context];
    queue.device = device;
    auto& launches = queue.launches;
    while (!launches.empty() && static_cast<int32_t>(launches.front().correlation - correlation) < 0) queue.Pop();
    if (launches.empty() || launches.front().correlation != correlation) return;
    queue.ended_of_first.push_back(&name);
    if (!launches.front().graph || queue.ended_of_first.size() >= launches.front().graph->size()) queue.Pop();
  });
}

void TellUnended() {
  std::vector<Queue> firsts;
  Locked([&] {
    for (const auto& [context, queue] : state.queues) {
      if (!queue.launches.empty()) firsts.push_back({{queue.launches.front()}, queue.ended_of_first, queue.device});
    }
  });
  std::vector<KernelRow> rows;
  for (const auto& [launches, ended, device] : firsts) {
    const Awaited& first = launches.front();
    const auto launch = TakeLaunch(first.correlation, true);
    const KernelName* name = first.graph ? FirstUnended(*first.graph, ended) : NameAt(first.symbol);
    if (!launch || launch->paused || !name) continue;
    KernelRow& row = rows.emplace_back();
    row.start = launch->boot_ns;
    row.end = BootNs();
    row.thread = launch->thread;
    row.name = name->name;
    row.symbol = name->symbol;
    row.range = launch->range;
    row.link = launch->replay && name->is_of_nccl ? launch->replay->NextLink() : launch->link;
    row.agent = AgentOf(device);
    row.correlation = first.correlation;
  }
  host->set_unended(rows.data(), rows.size());
}

}  // namespace rhpc::cupti
