// Graphs, as CUPTI tells of them. A kernel's record names its node, and a node is known by the launch that made it and
// by the copies that were made of it, as in CUPTI's sample cuda_graphs_trace.
#include <utility>

#include "cupti/back_end.h"

namespace rhpc::cupti {
namespace {

decltype(&cuptiGetGraphNodeId) get_node_id;
CUresult (*get_capture_info)(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*, const CUgraphNode**, size_t*);

// Of the call in progress. They have no destructor, since calls come also from the exit handlers.
thread_local uint64_t made_node = 0;
thread_local graphs::NodeCopies* node_copies = nullptr;

const void* GraphOf(const void* stream) {
  CUstreamCaptureStatus status;
  CUgraph graph = nullptr;
  // The legacy stream is never captured, and asking about it during a capture is an error.
  if (!stream || stream == CU_STREAM_LEGACY) return nullptr;
  const CUresult result =
      get_capture_info(static_cast<CUstream>(const_cast<void*>(stream)), &status, nullptr, &graph, nullptr, nullptr);
  return result == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? graph : nullptr;
}

uint64_t IdOf(CUgraphNode node) {
  uint64_t id = 0;
  return node && get_node_id && get_node_id(node, &id) == CUPTI_SUCCESS ? id : 0;
}

void NoteLaunch(GraphRole::Launches how, const void* parameters) {
  if (how == GraphRole::kPlainly) {
    const auto& launch = *static_cast<const cuLaunchKernel_params*>(parameters);
    graphs::NoteLaunchInCapture(launch.hStream, {made_node, 0, launch.gridDimX});
  } else if (const CUlaunchConfig* launch = static_cast<const cuLaunchKernelEx_params*>(parameters)->config) {
    graphs::NoteLaunchInCapture(launch->hStream, {made_node, 0, launch->gridDimX});
  }
}

void NoteNewNode([[maybe_unused]] const void* parameters, [[maybe_unused]] const graphs::NodeCopies& copies) {
#if CUDA_VERSION >= 12030
  const auto& added = *static_cast<const cuGraphAddNode_v2_params*>(parameters);
  if (!added.nodeParams || added.nodeParams->type != CU_GRAPH_NODE_TYPE_GRAPH) return;
  const void* arguments[] = {added.phGraphNode, added.hGraph, nullptr, nullptr, added.nodeParams->graph.graph};
  graphs::Follow(graphs::Call::kAddChild, arguments, true, copies);
#endif
}

}  // namespace

std::vector<CallbackId> StartGraphs() {
  get_capture_info = reinterpret_cast<decltype(get_capture_info)>(InDriver("cuStreamGetCaptureInfo_v2"));
  get_node_id = reinterpret_cast<decltype(get_node_id)>(InOpenCupti("cuptiGetGraphNodeId"));
  dlerror();
  if (!get_capture_info) return {};
  graphs::Start(host, GraphOf);
  return {{CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED},
          {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED}};
}

GraphRole GraphRoleOf(std::string_view driver_call) {
  if (!get_capture_info) return {};
  const std::string_view name = driver_call.substr(0, driver_call.find('_'));
  const auto launches = name == "cuLaunchKernel" || name == "cuLaunchCooperativeKernel" ? GraphRole::kPlainly
                        : name == "cuLaunchKernelEx"                                    ? GraphRole::kByConfiguration
                                                                                        : GraphRole::kNot;
  return {graphs::CallNamed(name), launches, driver_call == "cuGraphAddNode_v2", name == "cuGraphNodeSetEnabled"};
}

std::unique_ptr<graphs::Replay> OnGraphCall(GraphRole role, const CUpti_CallbackData& call) {
  using graphs::Call;
  if ((role.launches && !graphs::IsAnyCaptureOpen()) || !call.functionParams) return nullptr;
  const auto* arguments = static_cast<const void* const*>(call.functionParams);
  if (call.callbackSite == CUPTI_API_ENTER) {
    made_node = 0;
    if (role.call == Call::kLaunch) return graphs::Replay::Begin(arguments[0]);
    if (role.call == Call::kDestroy) graphs::Follow(role.call, arguments, true);
    const bool copies = role.call == Call::kCopy || role.call == Call::kAddChild || role.adds_node;
    if (copies && graphs::HoldsOperations()) delete std::exchange(node_copies, new (std::nothrow) graphs::NodeCopies());
    return nullptr;
  }
  if (role.call == Call::kLaunch || role.call == Call::kDestroy) return nullptr;
  const bool succeeded = Succeeded(call);
  const std::unique_ptr<graphs::NodeCopies> made(std::exchange(node_copies, nullptr));
  const graphs::NodeCopies none;
  if (succeeded && role.launches) NoteLaunch(role.launches, arguments);
  if (succeeded && role.adds_node) NoteNewNode(arguments, made ? *made : none);
  if (role.call != Call::kNone) graphs::Follow(role.call, arguments, succeeded, made ? *made : none);
  return nullptr;
}

void OnGraphNode(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  const auto* data = static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && data && graphs::IsAnyCaptureOpen()) {
    if (data->nodeType == CU_GRAPH_NODE_TYPE_KERNEL && host->link()) made_node = IdOf(data->node);
    NoteCapturedNode(*data);
  } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED && data && node_copies) {
    try {
      if (const uint64_t original = IdOf(data->originalNode)) (*node_copies)[original] = IdOf(data->node);
    } catch (const std::bad_alloc&) {
      // That kernel is then known by its order.
    }
  }
}

}  // namespace rhpc::cupti
