#include "rocprofiler/gate.h"

#include <unistd.h>

#include <atomic>
#include <cinttypes>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "process/text.h"
#include "rocprofiler/back_end.h"

namespace rhpc::rocprofiler {
namespace {

// Measured on SDK 1.0. On 0.6 it is 40.
constexpr uint64_t kBytesPerCorrelation = 56;

std::atomic<uint64_t> last_correlation{UINT64_MAX};
std::atomic<int64_t> spare_graph_calls{0};

// From 1.3.2 the SDK follows a queue by shadowing its write index ("inline interposition"). That hangs jobs, above all
// when a context starts while queues are live. So it is told to intercept queues as all earlier releases do, unless the
// user has chosen. Gives whether it may interpose all the same.
//
// 1.3.0 and 1.3.1 keep their own choice: they run on ROCm 7.2, whose intercepted queues can overrun a buffer.
bool SettleInterposition() {
  constexpr char kVariable[] = "ROCPROFILER_QUEUE_INTERPOSITION";
  const uint32_t version = sdk::Version();
  const bool on_queues = host->is_on("ROCPROF_KERNEL_TRACE") || host->is_on("ROCPROF_SCRATCH_MEMORY_TRACE");
  if (version < 10300 || !on_queues) return false;
  if (version >= 10302) setenv(kVariable, "0", /*overwrite=*/0);
  const char* choice = getenv(kVariable);
  return !choice || (choice != std::string_view("0") && choice != std::string_view("false"));
}

class Gate {
 public:
  // Interposed queues are followed from before they exist, and through pauses.
  Gate(const Contexts& contexts, bool counting, bool interposed)
      : contexts_(contexts), interposed_(interposed), counting_due_(counting) {
    if (interposed) sdk::api.start_context(contexts.queues);
  }

  bool open() const { return open_; }
  bool full() const { return full_; }

  // Brings the contexts in line with the recorder.
  void Update() {
    if (getpid() != pid_) return;
    const std::lock_guard lock(mutex_);
    const bool open = !full_ && !host->is_paused();
    if (retired_ || open == open_) return;
    open_ = open;
    // The counting context starts once, before any kernel is followed, and never stops. The SDK sets a barrier on
    // every queue when serialisation changes, miscounts the kernels that are ending just then, and hangs the GPU.
    if (open && std::exchange(counting_due_, false)) sdk::api.start_context(contexts_.counting);
    const auto turn = open ? sdk::api.start_context : sdk::api.stop_context;
    turn(contexts_.calls);
    if (!interposed_) turn(contexts_.queues);
  }

  void CloseForGood() {
    full_ = true;
    Update();
    for (sdk::Handle context : {contexts_.unpaused, contexts_.capturing}) sdk::api.stop_context(context);
  }

  // On our own thread, since the one that reaches the cap is inside the queue's doorbell.
  void LeaveQueuesIfFull() {
    if (!interposed_ || !full_ || getpid() != pid_) return;
    const std::lock_guard lock(mutex_);
    if (!retired_ && !std::exchange(left_queues_, true)) sdk::api.stop_context(contexts_.queues);
  }

  void Retire() {
    if (getpid() != pid_) return;
    const std::lock_guard lock(mutex_);
    retired_ = true;
  }

 private:
  const Contexts contexts_;
  const bool interposed_;
  const pid_t pid_ = getpid();  // a forked child may have inherited the mutex locked
  std::mutex mutex_;
  std::atomic<bool> open_{false}, full_{false};
  bool counting_due_, left_queues_ = false, retired_ = false;
};

Gate* gate;

}  // namespace

Contexts CreateContexts() {
  Contexts contexts{};
  for (sdk::Handle* context : {&contexts.lasting, &contexts.graphs, &contexts.capturing, &contexts.unpaused,
                               &contexts.calls, &contexts.queues, &contexts.counting}) {
    sdk::Check(sdk::api.create_context(context), "making a rocprofiler-sdk context");
  }
  return contexts;
}

void OpenGate(const Contexts& contexts, bool counting) {
  for (sdk::Handle context : {contexts.lasting, contexts.graphs, contexts.unpaused}) {
    sdk::Check(sdk::api.start_context(context), "starting a rocprofiler-sdk context");
  }
  gate = new Gate(contexts, counting, SettleInterposition());
  if (const uint64_t cap = ParseSize(host->setting("ROCPROF_HPC_MAX_SDK_MEMORY")).value_or(0)) {
    last_correlation = cap / kBytesPerCorrelation;
    spare_graph_calls = last_correlation / 4;
  }
  host->add_pause_hook([](bool, void*) { Try([] { gate->Update(); }); }, nullptr);
  host->add_flush_hook([](void*) { Try([] { gate->LeaveQueuesIfFull(); }); }, nullptr);
  gate->Update();
}

bool IsGateOpen() { return gate->open(); }

bool IsSdkFull() { return gate && gate->full(); }

bool HasRoomForGraphCall() { return !IsSdkFull() || --spare_graph_calls > 0; }

void RetireGate() {
  if (gate) gate->Retire();
}

void WatchSdkMemory(uint64_t correlation) {
  if (correlation <= last_correlation.load(std::memory_order_relaxed)) return;
  if (last_correlation.exchange(UINT64_MAX) == UINT64_MAX) return;
  Tell("SDK memory",
       "GPU tracing has stopped after %" PRIu64 " GPU calls, because rocprofiler-sdk keeps %" PRIu64
       " bytes of each and has reached --max-sdk-memory; the rest is still recorded",
       correlation, kBytesPerCorrelation);
  char stop[48];
  snprintf(stop, sizeof stop, "{\"boot_ns\":\"%" PRId64 "\"}", BootNs());
  host->set_info("gpu_stopped", stop);
  Try([] { gate->CloseForGood(); });
}

}  // namespace rhpc::rocprofiler
