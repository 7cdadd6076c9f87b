// Kernel dispatches. What is known only on the launching thread rides along as the SDK's external correlation id.
#include <algorithm>
#include <mutex>

#include "rocprofiler/back_end.h"
#include "rocprofiler/gate.h"
#include "rocprofiler/launch.h"
#include "rocprofiler/symbols.h"

namespace rhpc::rocprofiler {
namespace {

// In place of a dispatch, for a kernel that is not to be recorded.
constexpr sdk::Slot kLeftOut = 1;

struct Dispatch : Launch {
  // From when it is enqueued until it has ended, it is in a ring of all such, in that order.
  Dispatch *earlier = this, *later = this;
  int64_t enqueued_ns = 0, thread = 0, correlation = 0;
  sdk::Handle agent = 0, queue = 0;
  uint64_t kernel_id = 0, id = 0;
};

int AtLaunch(uint64_t, sdk::Handle, int, int, uint64_t correlation, sdk::Slot* external, void*) noexcept {
  const bool is_kept = IsGateOpen() && !HasReplayLostKernels();
  *external = is_kept ? reinterpret_cast<sdk::Slot>(new (std::nothrow) Dispatch{Launch::Here()}) : kLeftOut;
  WatchSdkMemory(correlation);
  return 0;
}

void Describe(const Event& event, Dispatch& dispatch) {
  const sdk::DispatchInfo& info = event.As<sdk::DispatchPayload>().info;
  dispatch.thread = event.thread;
  dispatch.correlation = event.correlation;
  dispatch.agent = info.agent;
  dispatch.queue = info.queue;
  dispatch.kernel_id = info.kernel_id;
  dispatch.id = info.dispatch_id;
}

KernelRow RowOf(const Dispatch& dispatch) {
  const Kernel& kernel = KernelOf(dispatch.kernel_id);
  KernelRow row;
  row.thread = dispatch.thread;
  row.name = kernel.kept_name;
  row.symbol = kernel.kept_symbol;
  row.range = dispatch.range;
  row.agent = NodeOf(dispatch.agent);
  row.queue = dispatch.queue;
  row.stream = dispatch.stream;
  row.dispatch = dispatch.id;
  row.kernel_id = dispatch.kernel_id;
  row.correlation = dispatch.correlation;
  row.link = dispatch.link;
  row.vgprs = kernel.vgprs;
  row.agprs = kernel.agprs;
  row.sgprs = kernel.sgprs;
  return row;
}

class Dispatches final : public Listener {
 public:
  explicit Dispatches(int enqueue) : enqueue_(enqueue) {}

  void Hear(const Event& event, sdk::Slot&) override {
    // By the end of its enqueueing a kernel may have run, and its dispatch be gone.
    if (event.external == kLeftOut || (event.operation == enqueue_ && event.phase != sdk::kPhaseEnter)) return;
    auto* dispatch = reinterpret_cast<Dispatch*>(event.external);
    if (event.operation != enqueue_) return Complete(event, std::unique_ptr<Dispatch>(dispatch));
    if (dispatch) Enqueue(event, *dispatch);
  }

  // The first of each hardware queue.
  void TellUnended() {
    std::vector<Dispatch> firsts;
    std::unique_lock lock(mutex_);
    for (const Dispatch* one = unended_.later; one != &unended_; one = one->later) {
      const auto is_before = [one](const Dispatch& first) {
        return first.queue == one->queue && first.agent == one->agent;
      };
      if (std::none_of(firsts.begin(), firsts.end(), is_before)) firsts.push_back(*one);
    }
    const int64_t now_ns = BootNs();
    lock.unlock();
    std::vector<KernelRow> rows;
    for (const Dispatch& first : firsts) {
      KernelRow& row = rows.emplace_back(RowOf(first));
      row.start = first.enqueued_ns;
      row.end = now_ns;
    }
    host->set_unended(rows.data(), rows.size());
  }

 private:
  void Enqueue(const Event& event, Dispatch& dispatch) {
    Describe(event, dispatch);
    if (graphs::Replay* replay = CurrentReplay()) {
      const sdk::DispatchInfo& info = event.As<sdk::DispatchPayload>().info;
      const Kernel& kernel = KernelOf(info.kernel_id);
      const uint64_t workgroups = info.grid.x / std::max(1u, info.workgroup.x);
      dispatch.link = replay->LinkOf({0, kernel.host_function, workgroups}, kernel.is_of_rccl);
    }
    dispatch.enqueued_ns = BootNs();
    const std::lock_guard lock(mutex_);
    dispatch.earlier = unended_.earlier;
    dispatch.later = &unended_;
    dispatch.earlier->later = &dispatch;
    unended_.earlier = &dispatch;
  }

  void Complete(const Event& event, std::unique_ptr<Dispatch> kept) {
    Dispatch forgotten;
    Dispatch& dispatch = kept ? *kept : forgotten;
    {
      const std::lock_guard lock(mutex_);
      dispatch.earlier->later = dispatch.later;
      dispatch.later->earlier = dispatch.earlier;
    }
    Describe(event, dispatch);
    const auto& payload = event.As<sdk::DispatchPayload>();
    const sdk::DispatchInfo& info = payload.info;
    KernelRow row = RowOf(dispatch);
    row.start = payload.start;
    row.end = payload.end;
    row.grid_x = info.grid.x;
    row.grid_y = info.grid.y;
    row.grid_z = info.grid.z;
    row.workgroup_x = info.workgroup.x;
    row.workgroup_y = info.workgroup.y;
    row.workgroup_z = info.workgroup.z;
    row.lds = info.group_bytes;
    row.scratch = info.private_bytes;
    host->Post(row);
    NoteKernelEnded(dispatch.enqueued_ns, row.start);
  }

  const int enqueue_;
  std::mutex mutex_;
  Dispatch unended_;
};

}  // namespace

void TraceDispatches(sdk::Handle context) {
  const auto domain = DomainIfOn("ROCPROF_KERNEL_TRACE", "KERNEL_DISPATCH");
  if (!domain) return;
  const int enqueue = domain->Find("KERNEL_DISPATCH_ENQUEUE");
  auto* dispatches = new Dispatches(enqueue);
  Listen(context, *domain, *dispatches, {enqueue, domain->Find("KERNEL_DISPATCH_COMPLETE")});
  host->add_flush_hook([](void* data) { Try([=] { static_cast<Dispatches*>(data)->TellUnended(); }); }, dispatches);
  sdk::Check(sdk::api.configure_external_correlation_id_request_service(context, &sdk::kRequestAtDispatch, 1, AtLaunch,
                                                                        nullptr),
             "tying kernels to their calls");
}

}  // namespace rhpc::rocprofiler
