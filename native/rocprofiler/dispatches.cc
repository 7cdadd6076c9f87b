// Kernel dispatches. What is known only on the launching thread rides along as the SDK's external correlation id.
#include "rocprofiler/back_end.h"
#include "rocprofiler/gate.h"
#include "rocprofiler/launch.h"
#include "rocprofiler/symbols.h"

namespace rhpc::rocprofiler {
namespace {

// In place of a launch, for a kernel that is not to be recorded.
constexpr sdk::Slot kLeftOut = 1;

int AtLaunch(uint64_t, sdk::Handle, int, int, uint64_t correlation, sdk::Slot* external, void*) noexcept {
  *external = IsGateOpen() ? Launch::Begin() : kLeftOut;
  WatchSdkMemory(correlation);
  return 0;
}

class Dispatches final : public Listener {
 public:
  void Hear(const Event& event, sdk::Slot&) override {
    if (event.external == kLeftOut) return;
    const Launch launch = Launch::End(event.external);
    const auto& payload = event.As<sdk::DispatchPayload>();
    const sdk::DispatchInfo& info = payload.info;
    const Kernel& kernel = KernelOf(info.kernel_id);
    KernelRow row;
    row.start = payload.start;
    row.end = payload.end;
    row.thread = event.thread;
    row.name = kernel.kept_name;
    row.symbol = kernel.kept_symbol;
    row.range = launch.range;
    row.agent = NodeOf(info.agent);
    row.queue = info.queue;
    row.stream = launch.stream;
    row.dispatch = info.dispatch_id;
    row.kernel_id = info.kernel_id;
    row.correlation = event.correlation;
    row.link = launch.link;
    row.grid_x = info.grid.x;
    row.grid_y = info.grid.y;
    row.grid_z = info.grid.z;
    row.workgroup_x = info.workgroup.x;
    row.workgroup_y = info.workgroup.y;
    row.workgroup_z = info.workgroup.z;
    row.lds = info.group_bytes;
    row.scratch = info.private_bytes;
    row.vgprs = kernel.vgprs;
    row.agprs = kernel.agprs;
    row.sgprs = kernel.sgprs;
    host->Post(row);
  }
};

}  // namespace

void TraceDispatches(sdk::Handle context) {
  const auto domain = DomainIfOn("ROCPROF_KERNEL_TRACE", "KERNEL_DISPATCH");
  if (!domain) return;
  Listen(context, *domain, *new Dispatches, {domain->Find("KERNEL_DISPATCH_COMPLETE")});
  sdk::Check(sdk::api.configure_external_correlation_id_request_service(context, &sdk::kRequestAtDispatch, 1, AtLaunch,
                                                                        nullptr),
             "tying kernels to their calls");
}

}  // namespace rhpc::rocprofiler
