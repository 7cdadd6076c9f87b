#include "rocprofiler/gate.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cinttypes>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "base/windows.h"
#include "process/text.h"
#include "rocprofiler/back_end.h"
#include "rocprofiler/window_list.h"

namespace rhpc::rocprofiler {
namespace {

// Measured on SDK 1.0. On 0.6 it is 40.
constexpr uint64_t kBytesPerCorrelation = 56;

// Correlation ids. A window with fewer shows nothing.
constexpr uint64_t kLeastAllowance = 16;

constexpr int64_t kSecond = 1'000'000'000, kNever = INT64_MAX;
constexpr uint64_t kNoLimit = UINT64_MAX;

// What the hot paths read.
std::atomic<uint64_t> opening{0}, newest_correlation{0}, last_allowed{kNoLimit};
std::atomic<bool> between_windows{false};
std::atomic<int64_t> first_kernel_awaited_from_ns{kNever};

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

Windows WindowsFrom(int64_t origin_ns) {
  timespec real;
  clock_gettime(CLOCK_REALTIME, &real);
  return Windows(real.tv_sec * kSecond + real.tv_nsec - (BootNs() - origin_ns));
}

class Gate {
 public:
  // Interposed queues are followed from before they exist, and through pauses. Like counting, that takes the SDK's
  // memory while the gate is closed, so there are no windows then. `budget` is in correlation ids; 0 is no limit.
  Gate(const Contexts& contexts, bool counting, bool interposed, uint64_t budget)
      : contexts_(contexts), interposed_(interposed), budget_(budget), counting_due_(counting) {
    if (interposed) sdk::api.start_context(contexts.queues);
    const bool spreads = !counting && !interposed && windows_.Allowance(budget / 2, 0) > kLeastAllowance;
    if (budget) last_allowed = spreads ? budget / 2 : budget;
  }

  // Brings the contexts in line with the recorder.
  void Update() {
    Locked([&] { Turn(); });
  }

  // `correlation` may be past what is allowed.
  void Spend(uint64_t correlation) {
    Locked([&] {
      if (correlation <= last_allowed) return;
      last_allowed = kNoLimit;
      first_kernel_awaited_from_ns = kNever;
      is_spent_ = correlation > budget_ || !(has_timer_ || StartTimer());
      is_shut_ = true;
      Turn();
      between_windows = !is_spent_;
      if (is_spent_) TellSpent(correlation);
      if (has_timer_) list_.Close(BootNs() - origin_ns_);
    });
  }

  // Until a window's first kernel starts, the GPU may be busy with others that nobody sees.
  void NoteFirstKernel(int64_t enqueued_ns, int64_t start_ns) {
    Locked([&] {
      if (enqueued_ns < first_kernel_awaited_from_ns) return;
      first_kernel_awaited_from_ns = kNever;
      list_.Open(start_ns - origin_ns_);
    });
  }

  // On our own thread, since the one that reaches the cap is inside the queue's doorbell.
  void LeaveQueuesIfSpent() {
    if (!interposed_) return;
    Locked([&] {
      if (is_spent_ && !std::exchange(left_queues_, true)) sdk::api.stop_context(contexts_.queues);
    });
  }

  void Retire() {
    Locked([&] { retired_ = true; });
  }

 private:
  template <typename Step>
  void Locked(Step step) {
    if (getpid() != pid_) return;
    const std::lock_guard lock(mutex_);
    if (!retired_) Try(step);
  }

  // The gate counts as open only while the contexts run.
  void Turn() {
    const bool open = !is_shut_ && !host->is_paused();
    if (open == (opening != 0)) return;
    if (!open) opening = 0;
    // The counting context starts once, before any kernel is followed, and never stops. The SDK sets a barrier on
    // every queue when serialisation changes, miscounts the kernels that are ending just then, and hangs the GPU.
    if (open && std::exchange(counting_due_, false)) sdk::api.start_context(contexts_.counting);
    const auto turn = open ? sdk::api.start_context : sdk::api.stop_context;
    turn(contexts_.calls);
    if (!interposed_) turn(contexts_.queues);
    if (open) opening = ++openings_;
  }

  bool StartTimer() {
    return has_timer_ = host->start_thread([](void* gate) { static_cast<Gate*>(gate)->OpenWindows(); }, this);
  }

  void OpenWindows() {
    for (bool goes_on = true; std::exchange(goes_on, false);) {
      const int64_t age_ns = windows_.After(BootNs() - origin_ns_), at_ns = origin_ns_ + age_ns;
      const timespec at{at_ns / kSecond, at_ns % kSecond};
      while (clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &at, nullptr) == EINTR) continue;
      Locked([&] { goes_on = !is_spent_ && OpenWindow(age_ns); });
    }
  }

  // One that is still open gets a new allowance. False for the last, which takes what is too little to spread.
  bool OpenWindow(int64_t age_ns) {
    const uint64_t used = std::min(newest_correlation.load(), budget_);
    const uint64_t allowance = windows_.Allowance(budget_ - used, age_ns);
    const bool is_last = allowance < kLeastAllowance;
    last_allowed = is_last ? budget_ : used + allowance;
    if (std::exchange(is_shut_, false)) {
      const bool has_kernels = host->is_on("ROCPROF_KERNEL_TRACE");
      if (has_kernels) first_kernel_awaited_from_ns = BootNs();
      Turn();
      between_windows = false;
      if (!has_kernels) list_.Open(BootNs() - origin_ns_);
    }
    return !is_last;
  }

  static void TellSpent(uint64_t correlation) {
    Tell("SDK memory",
         "GPU tracing has stopped after %" PRIu64 " GPU calls, because rocprofiler-sdk keeps %" PRIu64
         " bytes of each and has reached --max-sdk-memory; the rest is still recorded",
         correlation, kBytesPerCorrelation);
    char stop[48];
    snprintf(stop, sizeof stop, "{\"boot_ns\":\"%" PRId64 "\"}", BootNs());
    host->set_info("gpu_stopped", stop);
  }

  const Contexts contexts_;
  const bool interposed_;
  const uint64_t budget_;
  const pid_t pid_ = getpid();  // a forked child may have inherited the mutex locked
  const int64_t origin_ns_ = host->origin_boot_ns();
  const Windows windows_ = WindowsFrom(origin_ns_);
  std::mutex mutex_;
  WindowList list_;
  uint64_t openings_ = 0;
  bool is_shut_ = false, is_spent_ = false, has_timer_ = false;
  bool counting_due_, left_queues_ = false, retired_ = false;
};

Gate* gate;

}  // namespace

Contexts CreateContexts() {
  Contexts contexts{};
  for (sdk::Handle* context : {&contexts.lasting, &contexts.calls, &contexts.queues, &contexts.counting}) {
    sdk::Check(sdk::api.create_context(context), "making a rocprofiler-sdk context");
  }
  return contexts;
}

void OpenGate(const Contexts& contexts, bool counting) {
  sdk::Check(sdk::api.start_context(contexts.lasting), "starting a rocprofiler-sdk context");
  const uint64_t bytes = ParseSize(host->setting("ROCPROF_HPC_MAX_SDK_MEMORY")).value_or(0);
  const uint64_t budget = bytes ? std::max<uint64_t>(bytes / kBytesPerCorrelation, 1) : 0;
  gate = new Gate(contexts, counting, SettleInterposition(), budget);
  host->add_pause_hook([](bool, void*) { gate->Update(); }, nullptr);
  host->add_flush_hook([](void*) { gate->LeaveQueuesIfSpent(); }, nullptr);
  gate->Update();
}

uint64_t GateOpening() { return opening; }

bool IsBetweenWindows() { return between_windows; }

void RetireGate() {
  if (gate) gate->Retire();
}

void WatchSdkMemory(uint64_t correlation) {
  // Code objects have none.
  if (!correlation) return;
  newest_correlation.store(correlation, std::memory_order_relaxed);
  if (correlation > last_allowed.load(std::memory_order_relaxed)) gate->Spend(correlation);
}

void NoteKernelEnded(int64_t enqueued_ns, int64_t start_ns) {
  if (enqueued_ns >= first_kernel_awaited_from_ns) gate->NoteFirstKernel(enqueued_ns, start_ns);
}

}  // namespace rhpc::rocprofiler
