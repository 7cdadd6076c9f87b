// The back end's entry points, and whose turn it is with CUPTI's activity records.
//
// We step aside at the first call of the app's own profiler that touches them, and come back once it has turned
// everything off, has its buffers back and has been quiet for a moment. Its callbacks need no turn: subscription.cc.
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <string>
#include <utility>

#include "base/json.h"
#include "cupti/app_activity.h"
#include "cupti/back_end.h"

namespace rhpc::cupti {
namespace {

constexpr uint64_t kQuietNs = 500'000'000;

enum class Turn { kNotStarted, kOurs, kApps, kOver };

// Recursive, since a callback of the app's can run inside a call of ours.
std::recursive_mutex mutex;
Turn turn = Turn::kNotStarted;
int app_calls_under_way = 0;
uint64_t last_app_call_ns = 0, aside_since_ns = 0, aside_ns = 0;
const pid_t own_process = getpid();  // a forked child may have inherited the mutex locked

// The driver can start inside a call to CUPTI, which must return before we make another.
thread_local bool in_app_call = false, start_is_due = false;

bool IsWanted() {
  static const bool wanted = [] {
    host = FindHost();
    const std::string_view chosen = host ? host->setting("ROCPROF_HPC_GPU_BACKEND") : "none";
    return (chosen == "auto" || chosen == "cupti") && host->chosen();
  }();
  return wanted && getpid() == own_process;
}

template <typename Step>
void Try(Step step) {
  try {
    step();
  } catch (const std::exception& error) {
    turn = Turn::kOver;
    host->unseen_gpu((std::string("NVIDIA GPUs are not recorded: ") + error.what()).c_str());
  }
}

void BeginGap() {
  turn = Turn::kApps;
  if (!WantsActivity()) return;
  aside_since_ns = BootNs();
  host->set_info("gpu_stopped", JsonObject().Add("boot_ns", std::to_string(aside_since_ns)).json().c_str());
  host->unseen_gpu(
      "kernels and copies are not recorded while the app's own profiler runs, since CUPTI serves one tool");
}

void StepAside() {
  if (turn != Turn::kOurs) return;
  StopActivity();
  RestoreAppActivity();
  BeginGap();
}

void ComeBack() {
  Subscribe();
  StartActivity();
  turn = Turn::kOurs;
  if (!aside_since_ns) return;
  aside_ns += BootNs() - aside_since_ns;
  host->set_info("gpu_gap_ns", std::to_string(aside_ns).c_str());
  host->set_info("gpu_stopped", "null");
}

bool IsAppBusy() { return app_calls_under_way || DoesAppHoldActivity() || BootNs() < last_app_call_ns + kQuietNs; }

void OnFlush(void*) {
  const std::lock_guard lock(mutex);
  if (turn == Turn::kOurs) CollectActivity();
  if (turn == Turn::kApps && !IsAppBusy()) Try(ComeBack);
}

void OnExit() {
  if (getpid() != own_process) return;
  const std::lock_guard lock(mutex);
  if (std::exchange(turn, Turn::kOver) == Turn::kOurs) api.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

void Start() {
  const std::lock_guard lock(mutex);
  if (turn != Turn::kNotStarted) return;
  Try([] {
    OpenCupti(nullptr);
    // It fails under a tool that has a CUPTI of its own, such as Nsight, whose records must be left alone.
    Subscribe();
    IsAppBusy() ? BeginGap() : ComeBack();
    host->add_flush_hook(OnFlush, nullptr);
    std::atexit(OnExit);
    DescribeRuntime();
  });
}

void OpenCopyOf(const void* function) {
  const std::lock_guard lock(mutex);
  if (turn == Turn::kNotStarted) Try([&] { OpenCupti(function); });
}

int TakeInTurn(const CuptiCall& call) {
  std::unique_lock lock(mutex);
  if (const auto result = ShareSubscription(call)) return *result;
  StepAside();
  if (call.name == CuptiCall::cuptiFinalize) {
    Unsubscribe();
    if (graphs::HoldsOperations()) graphs::LoseTrack("the app's own profiler shut CUPTI down");
    if (!CanRestartCupti() && turn == Turn::kApps) turn = Turn::kOver;
  }
  app_calls_under_way++;
  lock.unlock();
  const int result = MakeAppCall(call);
  lock.lock();
  app_calls_under_way--;
  last_app_call_ns = BootNs();
  if (result == CUPTI_SUCCESS) NoteAppCall(call);
  return result;
}

int Take(CuptiCall call) noexcept {
  if (!IsWanted()) return call.PassOn();
  if (!InOpenCupti(call.name)) OpenCopyOf(call.real);
  if (!InOpenCupti(call.name)) return call.PassOn();
  call.real = InOpenCupti(call.name);
  if (call.name > CuptiCall::cuptiFinalize) return call.PassOn();
  const bool is_nested = std::exchange(in_app_call, true);
  const int result = TakeInTurn(call);
  in_app_call = is_nested;
  if (!is_nested && std::exchange(start_is_due, false)) Start();
  return result;
}

void* LookUp(const char* name, const void* found) noexcept {
  if (!IsWanted()) return nullptr;
  if (!InOpenCupti(CuptiCall::cuptiSubscribe)) OpenCopyOf(found);
  return InOpenCupti(name);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int InitializeInjection() noexcept {
  start_is_due = in_app_call;
  if (!in_app_call && IsWanted()) Start();
  return 1;
}

extern "C" __attribute__((visibility("default"))) const CuptiBackEnd rocprof_hpc_cupti{Take, LookUp};

}  // namespace rhpc::cupti
