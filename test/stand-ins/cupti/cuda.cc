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
#include <vector>

#include "stand_in.h"

namespace {

// By callback id.
const char* const kDriverCalls[] = {nullptr, "cuLaunchKernel", "cuMemcpyHtoD_v2"};
enum { kLaunch = 1, kCopy };

union Record {
  CUpti_ActivityKind kind;
  CUpti_ActivityKernel9 kernel;
  CUpti_ActivityMemcpy5 copy;
};

struct Buffer {
  Record* records;
  size_t room, filled;
  bool holds_unended;
};

std::atomic<CUpti_CallbackFunc> callback;
std::atomic<void*> callback_data;
std::atomic<bool> callback_on[4][3], kind_on[CUPTI_ACTIVITY_KIND_COUNT];
std::atomic<CUpti_TimestampCallbackFunc> given_clock;
CUpti_BuffersCallbackRequestFunc borrow;
CUpti_BuffersCallbackCompleteFunc give_back;
std::atomic<uint32_t> correlations{0};
std::mutex mutex;
std::vector<Buffer>& buffers = *new std::vector<Buffer>();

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

void Append(const Record& record, bool ends) {
  if (!kind_on[record.kind]) return;
  const std::lock_guard lock(mutex);
  if (buffers.empty() || buffers.back().filled == buffers.back().room) {
    uint8_t* bytes;
    size_t size, most_records;
    borrow(&bytes, &size, &most_records);
    buffers.push_back({reinterpret_cast<Record*>(bytes), size / sizeof(Record), 0, false});
  }
  buffers.back().records[buffers.back().filled++] = record;
  buffers.back().holds_unended |= !ends;
}

template <typename Work>
void Call(CUpti_CallbackId id, Work work) {
  CUpti_CallbackData call{};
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
  Call(kLaunch, [&](uint32_t correlation) {
    Record record;
    record.kernel = {};
    record.kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    record.kernel.correlationId = correlation;
    record.kernel.name = symbol;
    record.kernel.start = now();
    record.kernel.end = ends ? now() : 0;
    Append(record, ends);
  });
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
    return flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || (buffer.filled == buffer.room && !buffer.holds_unended);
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

CUresult cuDeviceGetCount(int* count) { return *count = 1, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char* name, int size, CUdevice) { return std::strncpy(name, "stand-in", size), CUDA_SUCCESS; }
