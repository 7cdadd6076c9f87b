// A stand-in for the CUDA driver and CUPTI in one library, as far as our back end uses them. Work ends as it is
// launched.
#include <cupti.h>
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <mutex>
#include <utility>
#include <vector>

#include "stand_in.h"

struct CUgraphNode_st {
  uint64_t id;
  const char* symbol;
  void *stream, *child;
  std::function<void()> body;
};

struct StandInGraph : std::vector<CUgraphNode_st> {};

namespace {

// By callback id.
const char* const kDriverCalls[] = {nullptr,
                                    "cuLaunchKernel",
                                    "cuMemcpyHtoD_v2",
                                    "cuStreamBeginCapture_v2",
                                    "cuStreamEndCapture",
                                    "cuGraphInstantiateWithFlags",
                                    "cuGraphExecUpdate_v2",
                                    "cuGraphAddChildGraphNode",
                                    "cuGraphExecChildGraphNodeSetParams",
                                    "cuGraphLaunch",
                                    "cuGraphDestroy"};
enum { kLaunch = 1, kCopy, kBegin, kEnd, kInstantiate, kUpdate, kAddChild, kReplaceChild, kLaunchGraph, kDestroy };

union Record {
  CUpti_ActivityKind kind;
  CUpti_ActivityKernel9 kernel;
  CUpti_ActivityMemcpy5 copy;
};

struct Buffer {
  Record* records;
  size_t room, filled;
  int unended;
};

std::atomic<CUpti_CallbackFunc> callback;
std::atomic<void*> callback_data;
std::atomic<bool> callback_on[4][32], kind_on[CUPTI_ACTIVITY_KIND_COUNT];
std::atomic<CUpti_TimestampCallbackFunc> given_clock;
CUpti_BuffersCallbackRequestFunc borrow;
CUpti_BuffersCallbackCompleteFunc give_back;
std::atomic<uint32_t> correlations{0};
std::mutex mutex;
std::vector<Buffer>& buffers = *new std::vector<Buffer>();
StandInGraph *captured, *destroyed;

uint64_t now() {
  if (const auto clock = given_clock.load()) return clock();
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void CallBack(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (callback_on[domain][id]) callback.load()(callback_data, domain, id, data);
}

void SetCallbacks(bool on) {
  for (auto& domain : callback_on) std::fill(std::begin(domain), std::end(domain), on);
}

Record* Append(const Record& record, bool ends) {
  if (!kind_on[record.kind]) return nullptr;
  const std::lock_guard lock(mutex);
  if (buffers.empty() || buffers.back().filled == buffers.back().room) {
    uint8_t* bytes;
    size_t size, most_records;
    borrow(&bytes, &size, &most_records);
    buffers.push_back({reinterpret_cast<Record*>(bytes), size / sizeof(Record), 0, 0});
  }
  buffers.back().unended += !ends;
  return &(buffers.back().records[buffers.back().filled++] = record);
}

Record KernelRecord(uint32_t correlation, const char* symbol) {
  Record record;
  record.kernel = {};
  record.kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.kernel.correlationId = correlation;
  record.kernel.name = symbol;
  record.kernel.start = now();
  return record;
}

void Run(const CUgraphNode_st& node, uint32_t correlation) {
  Record record = KernelRecord(correlation, node.symbol);
  record.kernel.graphId = node.id != 0;
  record.kernel.graphNodeId = node.id;
  Record* const appended = Append(record, false);
  node.body();
  const std::lock_guard lock(mutex);
  for (Buffer& buffer : buffers) {
    if (appended < buffer.records || appended >= buffer.records + buffer.filled) continue;
    appended->kernel.end = now();
    buffer.unended--;
  }
}

void AddNode(StandInGraph& graph, CUgraphNode_st node, CUgraphNode original = nullptr) {
  static uint64_t nodes = 0;
  node.id = ++nodes;
  CUpti_GraphData data{};
  data.graph = reinterpret_cast<CUgraph>(&graph);
  data.node = &graph.emplace_back(node);
  data.nodeType = CU_GRAPH_NODE_TYPE_KERNEL;
  CUpti_ResourceData resource{};
  resource.resourceDescriptor = &data;
  CallBack(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &resource);
  data.originalNode = original;
  if (original) CallBack(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &resource);
}

StandInGraph* NewGraph() { return destroyed ? std::exchange(destroyed, nullptr) : new StandInGraph(); }
CUgraph AsGraph(StandInGraph* graph) { return reinterpret_cast<CUgraph>(graph); }
CUgraphExec AsExecutable(StandInGraph* graph) { return reinterpret_cast<CUgraphExec>(graph); }

template <typename Work, typename Parameters = int>
void Call(CUpti_CallbackId id, Work work, Parameters parameters = {}, const char* symbol = nullptr) {
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData call{};
  call.symbolName = symbol;
  call.functionParams = &parameters;
  call.functionReturnValue = &result;
  call.correlationId = ++correlations;
  call.callbackSite = CUPTI_API_ENTER;
  CallBack(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
  work(call.correlationId);
  call.callbackSite = CUPTI_API_EXIT;
  CallBack(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
}

}  // namespace

void StandInStart() {
  if (const char* tool = std::getenv("CUDA_INJECTION64_PATH")) {
    reinterpret_cast<int (*)()>(dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))();
  }
  const CUpti_ResourceData resource{};
  CallBack(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED, &resource);
}

void StandInLaunch(const char* symbol, bool ends) {
  Call(
      kLaunch,
      [&](uint32_t correlation) {
        Record record = KernelRecord(correlation, symbol);
        record.kernel.end = ends ? now() : 0;
        Append(record, ends);
      },
      cuLaunchKernel_params{}, symbol);
}

void StandInLaunch(const char* symbol, void* stream, std::function<void()> body) {
  const CUgraphNode_st node{0, symbol, stream, nullptr, body};
  cuLaunchKernel_params parameters{};
  parameters.hStream = static_cast<CUstream>(stream);
  Call(
      kLaunch, [&](uint32_t id) { captured ? AddNode(*captured, node) : Run(node, id); }, parameters, symbol);
}

void StandInBeginCapture(void* stream) {
  const cuStreamBeginCapture_v2_params parameters{static_cast<CUstream>(stream), CU_STREAM_CAPTURE_MODE_GLOBAL};
  Call(
      kBegin, [](uint32_t) { captured = NewGraph(); }, parameters);
}

StandInGraph* StandInEndCapture(void* stream) {
  CUgraph made = nullptr;
  const auto end = [&](uint32_t) { made = AsGraph(std::exchange(captured, nullptr)); };
  Call(kEnd, end, cuStreamEndCapture_params{static_cast<CUstream>(stream), &made});
  return reinterpret_cast<StandInGraph*>(made);
}

StandInGraph* StandInInstantiate(StandInGraph* graph) {
  StandInGraph* const executable = NewGraph();
  CUgraphExec made = nullptr;
  const auto copy = [&](uint32_t) {
    for (CUgraphNode_st& node : *graph) AddNode(*executable, node, &node);
    made = AsExecutable(executable);
  };
  Call(kInstantiate, copy, cuGraphInstantiateWithFlags_params{&made, AsGraph(graph), 0});
  return executable;
}

void StandInUpdate(StandInGraph* executable, StandInGraph* graph) {
  const auto update = [&](uint32_t) {
    for (size_t at = 0; at < graph->size(); at++) executable->at(at).body = graph->at(at).body;
  };
  Call(kUpdate, update, cuGraphExecUpdate_v2_params{AsExecutable(executable), AsGraph(graph), nullptr});
}

void* StandInAddChild(StandInGraph* graph, StandInGraph* child) {
  CUgraphNode made = nullptr;
  const auto add = [&](uint32_t) {
    made = new CUgraphNode_st();
    for (CUgraphNode_st& node : *child) AddNode(*graph, node, &node), graph->back().child = made;
  };
  Call(kAddChild, add, cuGraphAddChildGraphNode_params{&made, AsGraph(graph), nullptr, 0, AsGraph(child)});
  return made;
}

void StandInReplaceChild(StandInGraph* executable, void* node, StandInGraph* child) {
  const auto replace = [&](uint32_t) {
    auto next = child->begin();
    for (CUgraphNode_st& one : *executable) one.body = one.child == node ? next++->body : one.body;
  };
  const auto handle = static_cast<CUgraphNode>(node);
  Call(kReplaceChild, replace,
       cuGraphExecChildGraphNodeSetParams_params{AsExecutable(executable), handle, AsGraph(child)});
}

void StandInLaunch(StandInGraph* executable) {
  StandInGraph nodes = *executable;
  std::stable_sort(nodes.begin(), nodes.end(), [](auto& a, auto& b) { return a.stream > b.stream; });
  const auto run = [&](uint32_t correlation) {
    for (const CUgraphNode_st& node : nodes) Run(node, correlation);
  };
  Call(kLaunchGraph, run, cuGraphLaunch_params{AsExecutable(executable), nullptr});
}

void StandInDestroy(StandInGraph* graph) {
  Call(
      kDestroy, [&](uint32_t) { graph->clear(), destroyed = graph; }, cuGraphDestroy_params{AsGraph(graph)});
}

void StandInUpload(size_t bytes) {
  Call(kCopy, [&](uint32_t correlation) {
    Record record;
    record.copy = {};
    record.copy.kind = CUPTI_ACTIVITY_KIND_MEMCPY;
    record.copy.correlationId = correlation;
    record.copy.srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    record.copy.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    record.copy.bytes = bytes;
    record.copy.start = now();
    record.copy.end = now();
    Append(record, true);
  });
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  std::unique_lock lock(mutex);
  const auto is_done = [flags](const Buffer& buffer) {
    return flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || (buffer.filled == buffer.room && !buffer.unended);
  };
  while (!buffers.empty() && is_done(buffers.front())) {
    const Buffer buffer = buffers.front();
    buffers.erase(buffers.begin());
    lock.unlock();
    give_back(nullptr, 0, reinterpret_cast<uint8_t*>(buffer.records), 0, buffer.filled * sizeof(Record));
    lock.lock();
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* bytes, size_t filled, CUpti_Activity** record) {
  const std::lock_guard lock(mutex);
  Record* next = *record ? reinterpret_cast<Record*>(*record) + 1 : reinterpret_cast<Record*>(bytes);
  if (reinterpret_cast<uint8_t*>(next + 1) > bytes + filled || !next->kind) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  const auto is_it = [&](const Buffer& held) { return reinterpret_cast<uint8_t*>(held.records) == bytes; };
  const bool is_incomplete = next->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && !next->kernel.end;
  if (is_incomplete && std::any_of(buffers.begin(), buffers.end(), is_it)) return CUPTI_ERROR_INVALID_KIND;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= std::size(kDriverCalls)) return CUPTI_ERROR_INVALID_PARAMETER;
  return *name = kDriverCalls[id], CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return borrow = request, give_back = complete, CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc given, void* data) {
  if (callback) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  return *subscriber = nullptr, callback_data = data, callback = given, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc given) {
  return given_clock = given, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* count) { return *count = 0, CUPTI_SUCCESS; }
CUptiResult cuptiGetStreamIdEx(CUcontext, CUstream, uint8_t, uint32_t* id) { return *id = 0, CUPTI_SUCCESS; }
CUptiResult cuptiGetResultString(CUptiResult, const char** text) { return *text = "an error", CUPTI_SUCCESS; }
CUptiResult cuptiGetVersion(uint32_t* version) { return *version = CUPTI_API_VERSION, CUPTI_SUCCESS; }
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return kind_on[kind] = true, CUPTI_SUCCESS; }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return kind_on[kind] = false, CUPTI_SUCCESS; }
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) { return SetCallbacks(false), callback = nullptr, CUPTI_SUCCESS; }
CUptiResult cuptiEnableAllDomains(uint32_t on, CUpti_SubscriberHandle) { return SetCallbacks(on), CUPTI_SUCCESS; }

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (id < std::size(callback_on[0])) callback_on[domain][id] = on;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  for (auto& on : kind_on) on = false;
  return SetCallbacks(false), callback = nullptr, given_clock = nullptr, CUPTI_SUCCESS;
}

bool StandInRecordsKernels() { return kind_on[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL]; }

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) { return *id = node->id, CUPTI_SUCCESS; }

#undef cuStreamGetCaptureInfo_v2
extern "C" CUresult cuStreamGetCaptureInfo_v2(CUstream, CUstreamCaptureStatus* status, cuuint64_t*, CUgraph* graph,
                                              const CUgraphNode**, size_t*) {
  *status = captured ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return *graph = AsGraph(captured), CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) { return *count = 1, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char* name, int size, CUdevice) { return std::strncpy(name, "stand-in", size), CUDA_SUCCESS; }
