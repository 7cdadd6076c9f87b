#include "graphs/graphs.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <map>
#include <mutex>
#include <set>

namespace rhpc::graphs {
namespace {

struct CapturedKernel : Kernel {
  uint64_t instantiated_node = 0;  // before an update
};

// What gets one link at each launch: the operations of one RCCL call or group whose kernels go on one stream.
struct Group {
  std::vector<CapturedOperation> operations;
  std::vector<CapturedKernel> kernels;
  const void* child = nullptr;  // the node of the nested graph that it came with
};

using Groups = std::vector<Group>;

}  // namespace

// A graph as it stands between two changes, laid out for its launches.
struct Executable {
  struct Slot : Kernel {
    int64_t group;
  };

  explicit Executable(Groups all) : groups(std::move(all)) {
    for (size_t index = 0; index < groups.size(); index++) {
      const Group& group = groups[index];
      for (const CapturedOperation& operation : group.operations) operations.emplace_back(operation).link = index;
      // RCCL may have launched from a thread of its own, where the call was not known.
      if (group.kernels.empty() && group.operations[0].members > 1) slots.push_back({{}, int64_t(index)});
      for (const CapturedKernel& kernel : group.kernels) {
        for (const uint64_t node : {kernel.node, kernel.instantiated_node}) {
          if (node) slot_of_node[node] = slots.size();
        }
        if (kernel.function) functions.insert(kernel.function);
        slots.push_back({kernel, int64_t(index)});
      }
    }
  }

  const Groups groups;
  std::vector<CapturedOperation> operations;
  std::vector<Slot> slots;
  std::map<uint64_t, size_t> slot_of_node;
  std::set<uint64_t> functions;
  // Once a kernel has shown a node that is known here, one that shows another is none of these.
  mutable std::atomic<bool> nodes_tell{false};
  mutable std::atomic<bool> was_launched{false};
};

namespace {

struct Registry {
  std::mutex mutex;
  // By the stream that began a capture: whether that adds to a graph. Threads' own streams share a handle.
  std::multimap<const void*, bool> captures;
  std::map<const void*, Groups> being_captured;
  std::map<const void*, std::shared_ptr<const Executable>> graphs;  // executable or not
};

const Host* host;
CaptureQuery graph_of_stream;
Registry* registry;
std::atomic<bool> any_capture{false}, any_graph{false};

template <typename Step>
void Locked(Step step) {
  try {
    const std::lock_guard lock(registry->mutex);
    step();
  } catch (const std::exception&) {
    LoseTrack("the process ran out of memory");
  }
}

// Among the last of a graph's groups, which are those of the call at hand.
template <typename Fits>
Group* FindGroup(Groups& groups, int64_t link, Fits fits) {
  for (auto group = groups.rbegin(); group != groups.rend() && group->operations[0].link == link; ++group) {
    if (fits(*group)) return &*group;
  }
  return nullptr;
}

// RCCL launches a communicator's kernels on the stream of its first operation.
bool Capture(const CapturedOperation* operation) noexcept {
  const void* graph = graph_of_stream(operation->stream);
  if (!graph) return false;
  Locked([&] {
    Groups& groups = registry->being_captured[graph];
    const auto is_alike = [&](const CapturedOperation& one) { return one.communicator == operation->communicator; };
    Group* group = FindGroup(groups, operation->link, [&](const Group& one) {
      return std::any_of(one.operations.begin(), one.operations.end(), is_alike);
    });
    if (!group) {
      group = FindGroup(groups, operation->link,
                        [&](const Group& one) { return one.operations[0].stream == operation->stream; });
    }
    if (group) return group->operations.push_back(*operation);
    groups.push_back({{*operation}, {}, nullptr});
  });
  return true;
}

Groups GroupsOf(const void* graph, const NodeCopies& copies = {}) {
  const auto found = registry->graphs.find(graph);
  Groups groups = found == registry->graphs.end() ? Groups() : found->second->groups;
  for (Group& group : groups) {
    for (CapturedKernel& kernel : group.kernels) {
      // A nested graph's nodes may be copied more than once in a call.
      for (size_t left = copies.size(); left > 0 && copies.count(kernel.node); left--) {
        kernel.node = copies.at(kernel.node);
      }
    }
  }
  return groups;
}

void Store(const void* graph, Groups groups) {
  if (groups.empty() || !graph) {
    registry->graphs.erase(graph);
  } else {
    registry->graphs[graph] = std::make_shared<const Executable>(std::move(groups));
  }
  any_graph = !registry->graphs.empty();
}

void Append(const void* graph, const Groups& more) {
  if (more.empty()) return;
  Groups groups = GroupsOf(graph);
  groups.insert(groups.end(), more.begin(), more.end());
  Store(graph, std::move(groups));
}

// An update keeps the nodes and changes what they do, so the n-th kernel stays the n-th.
void KeepNodes(const Groups& before, Groups& after) {
  std::vector<uint64_t> nodes;
  for (const Group& group : before) {
    for (const CapturedKernel& one : group.kernels)
      nodes.push_back(one.instantiated_node ? one.instantiated_node : one.node);
  }
  std::vector<CapturedKernel*> kernels;
  for (Group& group : after) {
    for (CapturedKernel& kernel : group.kernels) kernels.push_back(&kernel);
  }
  for (size_t at = 0; at < nodes.size() && nodes.size() == kernels.size(); at++) {
    kernels[at]->instantiated_node = nodes[at];
  }
}

void Update(const void* executable, const void* graph) {
  Groups after = GroupsOf(graph);
  KeepNodes(GroupsOf(executable), after);
  Store(executable, std::move(after));
}

Groups AsChild(Groups groups, const void* node) {
  for (Group& group : groups) group.child = node;
  return groups;
}

void ReplaceChild(const void* executable, const void* node, const void* child) {
  Groups groups = GroupsOf(executable), after = AsChild(GroupsOf(child), node);
  const auto is_its = [node](const Group& group) { return group.child == node; };
  const auto from = std::find_if(groups.begin(), groups.end(), is_its),
             to = std::find_if_not(from, groups.end(), is_its);
  KeepNodes({from, to}, after);
  groups.insert(groups.erase(from, to), after.begin(), after.end());
  Store(executable, std::move(groups));
}

void EndCapture(const void* stream, const void* graph) {
  const auto capture = registry->captures.find(stream);
  if (capture == registry->captures.end()) return;
  if (!capture->second) Store(graph, {});
  registry->captures.erase(capture);
  if (const auto captured = registry->being_captured.extract(graph)) Append(graph, captured.mapped());
  // What is left belongs to captures that failed.
  if (registry->captures.empty()) registry->being_captured.clear();
}

const void* Made(const void* place) { return place ? *static_cast<const void* const*>(place) : nullptr; }

}  // namespace

void Start(const Host* given, CaptureQuery query) {
  host = given;
  graph_of_stream = query;
  registry = new Registry();
}

Call CallNamed(std::string_view function) {
  constexpr std::pair<std::string_view, Call> kCalls[] = {
      {"StreamBeginCapture", Call::kBeginCapture},
      {"StreamBeginCaptureToGraph", Call::kCaptureInto},
      {"StreamEndCapture", Call::kEndCapture},
      {"GraphInstantiate", Call::kCopy},
      {"GraphInstantiateWithFlags", Call::kCopy},
      {"GraphInstantiateWithParams", Call::kCopy},
      {"GraphClone", Call::kCopy},
      {"GraphExecUpdate", Call::kUpdate},
      {"GraphAddChildGraphNode", Call::kAddChild},
      {"GraphExecChildGraphNodeSetParams", Call::kReplaceChild},
      {"GraphDestroy", Call::kDestroy},
      {"GraphExecDestroy", Call::kDestroy},
      {"GraphLaunch", Call::kLaunch},
  };
  function = function.substr(0, function.find('_'));
  function.remove_prefix(std::min(function.size(), function.find_first_of("GS")));
  for (const auto& [name, call] : kCalls) {
    if (name == function) return call;
  }
  return Call::kNone;
}

void Follow(Call call, const void* const* arguments, bool succeeded, const NodeCopies& copies) {
  if (!succeeded && call != Call::kEndCapture) return;
  Locked([&] {
    switch (call) {
      case Call::kBeginCapture:
      case Call::kCaptureInto:
        registry->captures.emplace(arguments[0], call == Call::kCaptureInto);
        break;
      case Call::kEndCapture:
        EndCapture(arguments[0], succeeded ? Made(arguments[1]) : nullptr);
        break;
      case Call::kCopy:
        return Store(Made(arguments[0]), GroupsOf(arguments[1], copies));
      case Call::kUpdate:
        return Update(arguments[0], arguments[1]);
      case Call::kAddChild:
        return Append(arguments[1], AsChild(GroupsOf(arguments[4], copies), Made(arguments[0])));
      case Call::kReplaceChild:
        return ReplaceChild(arguments[0], arguments[1], arguments[2]);
      case Call::kDestroy:
        return Store(arguments[0], {});
      default:
        return;
    }
    any_capture = !registry->captures.empty();
    host->set_capture_hook(any_capture ? Capture : nullptr);
  });
}

bool IsAnyCaptureOpen() { return any_capture.load(std::memory_order_relaxed); }
bool HoldsOperations() { return any_graph.load(std::memory_order_relaxed); }

void LoseTrack(const char* why) {
  char text[256];
  std::snprintf(text, sizeof text, "some replays of RCCL calls from graphs are not recorded, because %s", why);
  host->unseen_rccl(text);
}

void NoteLaunchInCapture(const void* stream, const Kernel& kernel) {
  const int64_t link = host->link();
  if (!link) return;
  Locked([&] {
    for (const bool by_stream : {true, false}) {
      for (auto& [graph, groups] : registry->being_captured) {
        const auto fits = [&](const Group& one) { return !by_stream || one.operations[0].stream == stream; };
        if (Group* group = FindGroup(groups, link, fits)) return group->kernels.push_back({kernel, 0});
      }
    }
  });
}

bool IsKernelOfRccl(std::string_view symbol) {
  const auto has = [symbol](std::string_view word) { return symbol.find(word) != symbol.npos; };
  return has("nccl") || has("rccl") || has("msccl");
}

std::unique_ptr<Replay> Replay::Begin(const void* executable) {
  std::unique_ptr<Replay> replay;
  if (!HoldsOperations()) return replay;
  Locked([&] {
    const auto found = registry->graphs.find(executable);
    if (found == registry->graphs.end()) return;
    auto made = std::make_unique<Replay>();
    made->executable_ = found->second;
    made->taken_.resize(found->second->slots.size());
    replay = std::move(made);
  });
  if (!replay) return replay;
  const Executable& graph = *replay->executable_;
  replay->first_link_ = host->replay_rccl(graph.operations.data(), graph.operations.size(), graph.groups.size());
  if (!graph.was_launched.exchange(true)) replay->new_operations_ = graph.operations.size();
  if (!replay->first_link_) replay.reset();
  return replay;
}

int64_t Replay::LinkOf(const Kernel& kernel, bool is_of_rccl) {
  const Executable& graph = *executable_;
  const auto known = graph.slot_of_node.find(kernel.node);
  if (known != graph.slot_of_node.end()) graph.nodes_tell = true;
  const std::optional<size_t> slot = known != graph.slot_of_node.end() ? known->second : FirstFree(kernel, is_of_rccl);
  if (!slot) return 0;
  taken_[*slot] = true;
  return first_link_ + graph.slots[*slot].group;
}

int64_t Replay::NextLink() const {
  const size_t slot = std::find(taken_.begin(), taken_.end(), false) - taken_.begin();
  return slot < taken_.size() ? first_link_ + executable_->slots[slot].group : 0;
}

// A communicator's kernels are launched in the order of their capture. Those of parallel branches need not be.
std::optional<size_t> Replay::FirstFree(const Kernel& kernel, bool is_of_rccl) {
  const Executable& graph = *executable_;
  if (!is_of_rccl && !graph.functions.count(kernel.function)) return std::nullopt;
  while (first_free_ < taken_.size() && taken_[first_free_]) first_free_++;
  const auto may_equal = [](uint64_t one, uint64_t other) { return !one || !other || one == other; };
  std::optional<size_t> unlike;
  for (size_t at = first_free_; at < taken_.size(); at++) {
    const Kernel& slot = graph.slots[at];
    if (taken_[at] || (slot.node && graph.nodes_tell)) continue;
    if (may_equal(slot.function, kernel.function) && may_equal(slot.workgroups, kernel.workgroups)) return at;
    if (!unlike && is_of_rccl) unlike = at;
  }
  return unlike;
}

}  // namespace rhpc::graphs
