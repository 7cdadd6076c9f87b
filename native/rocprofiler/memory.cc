// Copies, allocations and scratch memory.
#include "rocprofiler/back_end.h"
#include "rocprofiler/gate.h"
#include "rocprofiler/launch.h"

namespace rhpc::rocprofiler {
namespace {

class MemoryListener : public Listener {
 public:
  explicit MemoryListener(const sdk::Domain& domain) : names_(KeepNames(domain)) {}

 protected:
  MemoryRow RowOf(const Event& event, Api::Value api, int64_t start, int64_t end) const {
    MemoryRow row;
    row.start = start;
    row.end = end;
    row.thread = event.thread;
    row.api = api;
    row.name = names_.at(event.operation);
    row.source = -1;
    row.correlation = event.correlation;
    return row;
  }

 private:
  const std::vector<KeptText> names_;
};

// A copy enters on the thread that asks for it, and exits on HSA's own once it is done.
class Copies final : public MemoryListener {
 public:
  using MemoryListener::MemoryListener;

  void Hear(const Event& event, sdk::Slot& slot) override {
    if (event.phase == sdk::kPhaseEnter) {
      slot = Launch::Begin();
      return;
    }
    const Launch launch = Launch::End(slot);
    const auto& copy = event.As<sdk::CopyPayload>();
    MemoryRow row = RowOf(event, Api::kMemoryCopy, copy.start, copy.end);
    row.agent = NodeOf(copy.destination);
    row.source = NodeOf(copy.source);
    row.stream = launch.stream;
    row.link = launch.link;
    row.bytes = copy.bytes;
    host->Post(row);
  }
};

class Allocations final : public MemoryListener {
 public:
  using MemoryListener::MemoryListener;

  void Hear(const Event& event, sdk::Slot&) override {
    if (event.phase != sdk::kPhaseExit) return;
    const auto& allocation = event.As<sdk::AllocationPayload>();
    MemoryRow row = RowOf(event, Api::kAllocation, allocation.start, allocation.end);
    row.agent = NodeOf(allocation.agent);
    row.stream = CurrentStream();
    row.bytes = allocation.bytes;
    row.address = allocation.address;
    host->Post(row);
  }
};

class Scratch final : public MemoryListener {
 public:
  explicit Scratch(const sdk::Domain& domain)
      : MemoryListener(domain), allocate_(domain.Find("SCRATCH_MEMORY_ALLOC")) {}

  void Hear(const Event& event, sdk::Slot& slot) override {
    if (event.phase == sdk::kPhaseEnter) {
      slot = IsGateOpen() ? BootNs() : 0;
      return;
    }
    if (!slot) return;
    const auto& scratch = event.As<sdk::ScratchPayload>();
    MemoryRow row = RowOf(event, Api::kScratch, slot, BootNs());
    row.agent = NodeOf(scratch.agent);
    row.queue = scratch.queue;
    row.bytes = event.operation == allocate_ ? scratch.bytes : 0;
    row.address = scratch.flags;
    host->Post(row);
  }

 private:
  const int allocate_;
};

template <typename Kind>
void TraceIfOn(sdk::Handle context, const char* variable, std::string_view name) {
  if (const auto domain = DomainIfOn(variable, name)) Listen(context, *domain, *new Kind(*domain));
}

}  // namespace

void TraceMemory(sdk::Handle context) {
  TraceIfOn<Copies>(context, "ROCPROF_MEMORY_COPY_TRACE", "MEMORY_COPY");
  TraceIfOn<Allocations>(context, "ROCPROF_MEMORY_ALLOCATION_TRACE", "MEMORY_ALLOCATION");
}

void TraceScratch(sdk::Handle context) {
  TraceIfOn<Scratch>(context, "ROCPROF_SCRATCH_MEMORY_TRACE", "SCRATCH_MEMORY");
}

}  // namespace rhpc::rocprofiler
