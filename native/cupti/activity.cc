// Rows from CUPTI's records of kernels and copies.
#include <mutex>
#include <unordered_map>

#include "base/kernel_names.h"
#include "cupti/back_end.h"

namespace rhpc::cupti {
namespace {

// Later versions of these records only add fields.
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using PeerCopyRecord = CUpti_ActivityMemcpyPtoP4;

// Fills the columns that kernels and copies share. False if the work is not to be recorded.
template <typename Row, typename Record>
bool Begin(Row& row, const Record& record, const Launch& launch) {
  if (launch.paused) return false;
  row.start = record.start;
  row.end = record.end;
  row.thread = launch.thread;
  row.agent = AgentOf(record.deviceId);
  row.stream = StreamOf(record.streamId);
  row.correlation = record.correlationId;
  row.link = launch.link;
  return true;
}

void Post(const KernelRecord& record) {
  const std::optional<Launch> known = TakeLaunch(record.correlationId, record.graphId != 0);
  const KernelName& name = NameOf(record.name);
  if (known) NoteKernelEnded(known->context, record.correlationId, record.deviceId, name);
  const Launch launch = known.value_or(Launch{});
  KernelRow row;
  if (!Begin(row, record, launch)) return;
  const graphs::Kernel in_graph{record.graphNodeId, 0, static_cast<uint64_t>(record.gridX)};
  if (launch.replay) row.link = launch.replay->LinkOf(in_graph, name.is_of_nccl);
  row.name = name.name;
  row.symbol = name.symbol;
  row.range = launch.range;
  row.queue = record.channelID;
  row.dispatch = launch.dispatch && !record.graphId ? launch.dispatch : NextDispatch();
  row.workgroup_x = record.blockX;
  row.workgroup_y = record.blockY;
  row.workgroup_z = record.blockZ;
  row.grid_x = record.gridX * row.workgroup_x;
  row.grid_y = record.gridY * row.workgroup_y;
  row.grid_z = record.gridZ * row.workgroup_z;
  row.lds = record.staticSharedMemory + record.dynamicSharedMemory;
  row.scratch = record.localMemoryPerThread;
  row.vgprs = record.registersPerThread;
  host->Post(row);
}

template <typename Record>
void PostCopy(const Record& record, uint32_t from_device, uint32_t to_device) {
  static const KeptText names[2][2] = {
      {host->Keep("MEMORY_COPY_DEVICE_TO_DEVICE"), host->Keep("MEMORY_COPY_DEVICE_TO_HOST")},
      {host->Keep("MEMORY_COPY_HOST_TO_DEVICE"), host->Keep("MEMORY_COPY_HOST_TO_HOST")}};
  MemoryRow row;
  if (!Begin(row, record, TakeLaunch(record.correlationId, record.graphId != 0).value_or(Launch{}))) return;
  const auto on_host = [](uint8_t kind) {
    return kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE || kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
  };
  row.api = Api::kMemoryCopy;
  row.name = names[on_host(record.srcKind)][on_host(record.dstKind)];
  row.source = on_host(record.srcKind) ? -1 : AgentOf(from_device);
  row.agent = on_host(record.dstKind) ? -1 : AgentOf(to_device);
  row.bytes = record.bytes;
  host->Post(row);
}

void Post(const CopyRecord& copy) { PostCopy(copy, copy.deviceId, copy.deviceId); }
void Post(const PeerCopyRecord& copy) { PostCopy(copy, copy.srcDeviceId, copy.dstDeviceId); }

template <typename Visit>
void AsItsKind(const CUpti_Activity& record, Visit visit) {
  if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) visit(reinterpret_cast<const KernelRecord&>(record));
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) visit(reinterpret_cast<const CopyRecord&>(record));
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) visit(reinterpret_cast<const PeerCopyRecord&>(record));
}

}  // namespace

const KernelName& NameOf(const char* symbol) {
  static auto& names = *new std::unordered_map<KeptText, KernelName>();
  static std::mutex mutex;
  const KeptText kept = host->Keep(symbol ? symbol : "");
  const std::lock_guard lock(mutex);
  const auto [entry, added] = names.try_emplace(kept);
  if (added && kept) entry->second = {kept, host->Keep(Demangled(symbol)), graphs::IsKernelOfRccl(symbol)};
  return entry->second;
}

bool HasEnded(const CUpti_Activity& record) {
  bool ended = false;
  AsItsKind(record, [&](const auto& work) { ended = work.start && work.end >= work.start; });
  return ended;
}

void PostRecord(const CUpti_Activity& record) {
  AsItsKind(record, [](const auto& work) { Post(work); });
}

}  // namespace rhpc::cupti
