// Rows from CUPTI's records of kernels and copies.
#include <algorithm>
#include <map>
#include <string>
#include <unordered_map>

#include "base/kernel_names.h"
#include "cupti/back_end.h"

namespace rhpc::cupti {
namespace {

// Later versions of these records only add fields.
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using PeerCopyRecord = CUpti_ActivityMemcpyPtoP4;

struct KernelName {
  KeptText symbol, name;
  bool is_of_nccl;
};

const KernelName& NameOf(const char* symbol) {
  static auto& names = *new std::unordered_map<KeptText, KernelName>();
  const KeptText kept = host->Keep(symbol ? symbol : "");
  const auto [entry, added] = names.try_emplace(kept);
  if (added && kept) entry->second = {kept, host->Keep(Demangled(symbol)), graphs::IsKernelOfRccl(symbol)};
  return entry->second;
}

// Fills the columns that kernels and copies share. Null if the work is not to be recorded.
template <typename Row, typename Record>
std::optional<Launch> Begin(Row& row, const Record& record, bool has_ended = true) {
  Launch launch = TakeLaunch(record.correlationId, record.graphId != 0 || !has_ended).value_or(Launch{});
  if (launch.paused) return std::nullopt;
  row.start = record.start;
  row.end = record.end;
  row.thread = launch.thread;
  row.agent = AgentOf(record.deviceId);
  row.stream = StreamOf(record.streamId);
  row.correlation = record.correlationId;
  row.link = launch.link;
  return launch;
}

// Fills the columns that are known before a kernel has ended.
std::optional<Launch> BeginKernel(KernelRow& row, const KernelRecord& record, bool has_ended) {
  auto launch = Begin(row, record, has_ended);
  if (!launch) return launch;
  const KernelName& name = NameOf(record.name);
  const graphs::Kernel in_graph{record.graphNodeId, 0, static_cast<uint64_t>(record.gridX)};
  if (launch->replay) row.link = launch->replay->LinkOf(in_graph, name.is_of_nccl, /*looks=*/!has_ended);
  row.name = name.name;
  row.symbol = name.symbol;
  row.range = launch->range;
  return launch;
}

void Post(const KernelRecord& record) {
  KernelRow row;
  const auto launch = BeginKernel(row, record, true);
  if (!launch) return;
  row.queue = record.channelID;
  row.dispatch = launch->dispatch && !record.graphId ? launch->dispatch : NextDispatch();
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
  if (!Begin(row, record)) return;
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

// CUPTI promises nothing of a record that is not complete, so its name may point anywhere. Empty unless it is a symbol.
std::string SymbolAt(const char* address) {
  constexpr size_t kLongest = 16 << 10;
  std::string text(kLongest, '\0');
  text.resize(host->read_cautiously(address, text.data(), text.size()));
  const auto end = std::find_if(text.begin(), text.end(), [](char letter) { return letter < ' ' || letter > '~'; });
  return end != text.end() && !*end ? std::string(text.begin(), end) : std::string();
}

template <typename Visit>
void AsItsKind(const CUpti_Activity& record, Visit visit) {
  if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) visit(reinterpret_cast<const KernelRecord&>(record));
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) visit(reinterpret_cast<const CopyRecord&>(record));
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) visit(reinterpret_cast<const PeerCopyRecord&>(record));
}

}  // namespace

bool HasEnded(const CUpti_Activity& record) {
  bool ended = false;
  AsItsKind(record, [&](const auto& work) { ended = work.start && work.end >= work.start; });
  return ended;
}

void PostRecord(const CUpti_Activity& record) {
  AsItsKind(record, [](const auto& work) { Post(work); });
}

// CUPTI completes records in the order of their launches, so a later one's kernel may well have ended.
void TellUnended(const std::vector<const CUpti_Activity*>& records) {
  std::map<uint32_t, std::pair<int64_t, const CUpti_Activity*>> earliest;  // by device
  for (const CUpti_Activity* record : records) {
    AsItsKind(*record, [&](const auto& work) {
      const auto launch = TakeLaunch(work.correlationId, true);
      if (!launch) return;
      auto& first = earliest.try_emplace(work.deviceId, launch->dispatch, record).first->second;
      if (launch->dispatch < first.first) first = {launch->dispatch, record};
    });
  }
  std::vector<KernelRow> rows;
  for (const auto& [device, first] : earliest) {
    if (first.second->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    KernelRecord record = reinterpret_cast<const KernelRecord&>(*first.second);
    const std::string symbol = SymbolAt(record.name);
    record.name = symbol.c_str();
    KernelRow row;
    const auto launch = BeginKernel(row, record, false);
    if (!launch || !launch->boot_ns || !row.name) continue;
    row.start = launch->boot_ns;
    row.end = BootNs();
    rows.push_back(row);
  }
  host->set_unended(rows.data(), rows.size());
}

}  // namespace rhpc::cupti
