// The buffers that CUPTI fills, and how their records reach the trace in time.
//
// CUPTI completes records in the order of their launches, and returns a buffer only when all of its records are
// complete. So a kernel that never ends would hold back the very kernels that show how far the rank got. But the
// buffers are ours: each flush also reads the complete records at the front of those that are still out.
//
// What was launched after a running kernel can be had only by a forced flush, which loses the times of all that is
// running or queued. A long wait in a collective is just what users look for, so that is the last resort.
#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "cupti/back_end.h"

namespace rhpc::cupti {
namespace {

constexpr size_t kBufferBytes = 64 << 10, kMostHeldBytes = 4 << 20;

struct Buffer {
  alignas(8) uint8_t bytes[kBufferBytes];
  CUpti_Activity* last_posted;
};

std::mutex reading;  // held while a buffer is read or freed
std::mutex listing;
std::vector<Buffer*>& lent = *new std::vector<Buffer*>();

void Lend(uint8_t** bytes, size_t* size, size_t* most_records) {
  auto* buffer = static_cast<Buffer*>(std::calloc(1, sizeof(Buffer)));
  *bytes = reinterpret_cast<uint8_t*>(buffer);
  *size = buffer ? kBufferBytes : 0;
  *most_records = 0;
  const std::lock_guard lock(listing);
  if (buffer) lent.push_back(buffer);
}

// Posts records up to the first that has not ended, and returns that one.
CUpti_Activity* PostEnded(Buffer& buffer, size_t filled) {
  CUpti_Activity* record = buffer.last_posted;
  while (filled && api.cuptiActivityGetNextRecord(buffer.bytes, filled, &record) == CUPTI_SUCCESS) {
    if (!HasEnded(*record)) return record;
    PostRecord(*record);
    buffer.last_posted = record;
  }
  return nullptr;
}

// Since it was last asked.
bool WereRecordsDropped() {
  size_t dropped = 0;
  return api.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped) == CUPTI_SUCCESS && dropped;
}

void TakeBack(CUcontext, uint32_t, uint8_t* bytes, size_t, size_t filled) {
  const std::lock_guard lock(reading);
  auto* buffer = reinterpret_cast<Buffer*>(bytes);
  {
    const std::lock_guard list_lock(listing);
    const auto place = std::find(lent.begin(), lent.end(), buffer);
    if (place == lent.end()) return;  // another tool's
    lent.erase(place);
  }
  while (CUpti_Activity* unended = PostEnded(*buffer, filled)) buffer->last_posted = unended;
  std::free(buffer);
  if (!WereRecordsDropped()) return;
  host->notice("cupti dropped", "CUPTI ran out of room and dropped some kernels or copies");
  ForgetAwaited();
}

// Returns how many bytes of records are waiting behind one that has not ended.
size_t ReadLentBuffers() {
  const std::lock_guard lock(reading);
  std::unique_lock list_lock(listing);
  const std::vector<Buffer*> buffers = lent;
  list_lock.unlock();
  for (Buffer* buffer : buffers) PostEnded(*buffer, kBufferBytes);
  TellUnended();
  return kBufferBytes * std::count_if(buffers.begin(), buffers.end(), [](Buffer* held) { return !held->last_posted; });
}

std::vector<CUpti_ActivityKind> WantedKinds() {
  std::vector<CUpti_ActivityKind> kinds;
  if (host->is_on("ROCPROF_MEMORY_COPY_TRACE")) kinds = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2};
  if (host->is_on("ROCPROF_KERNEL_TRACE")) kinds.push_back(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  return kinds;
}

}  // namespace

bool WantsActivity() { return !WantedKinds().empty(); }

void StartActivity() {
  if (!WantsActivity()) return;
  Check(api.cuptiActivityRegisterTimestampCallback(BootNs));
  Check(api.cuptiActivityRegisterCallbacks(Lend, TakeBack));
  WereRecordsDropped();  // those were the app's
  for (const CUpti_ActivityKind kind : WantedKinds()) Check(api.cuptiActivityEnable(kind));
  AwaitRecords(host->is_on("ROCPROF_KERNEL_TRACE"));
}

void CollectActivity() {
  api.cuptiActivityFlushAll(0);
  if (ReadLentBuffers() <= kMostHeldBytes) return;
  host->notice("cupti forced", "a kernel ran on while many later ones ended; to keep those, it was left out");
  api.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  ForgetAwaited();
}

void StopActivity() {
  AwaitRecords(false);
  for (const CUpti_ActivityKind kind : WantedKinds()) api.cuptiActivityDisable(kind);
  host->set_unended(nullptr, 0);
  api.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

}  // namespace rhpc::cupti
