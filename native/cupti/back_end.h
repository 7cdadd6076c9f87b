// The back end for NVIDIA GPUs. The CUDA driver loads it by CUDA_INJECTION64_PATH, and NVTX by NVTX_INJECTION64_PATH.
//
//   turns.cc         starts it, and steps aside for the app's own profiler
//   subscription.cc  shares CUPTI's callbacks with that profiler
//   launches.cc      on the launching thread: notes who launched what, and times the calls that block
//   graphs.cc        on that thread too: follows the graphs that hold NCCL operations
//   buffers.cc       takes finished kernels and copies from CUPTI's buffers
//   activity.cc      joins them to their launches
//   unended.cc       tells which kernel has not ended, from the launches that have no record yet
#pragma once
#include <cupti.h>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "backend/cupti_calls.h"
#include "backend/host.h"
#include "graphs/graphs.h"

namespace rhpc::cupti {

// CUPTI is opened at run time, so that the copy which the app has loaded is the one used.
#define RHPC_CUPTI_FUNCTIONS(X)             \
  X(cuptiActivityDisable)                   \
  X(cuptiActivityEnable)                    \
  X(cuptiActivityFlushAll)                  \
  X(cuptiActivityGetNextRecord)             \
  X(cuptiActivityGetNumDroppedRecords)      \
  X(cuptiActivityRegisterCallbacks)         \
  X(cuptiActivityRegisterTimestampCallback) \
  X(cuptiEnableAllDomains)                  \
  X(cuptiEnableCallback)                    \
  X(cuptiGetCallbackName)                   \
  X(cuptiGetResultString)                   \
  X(cuptiGetStreamIdEx)                     \
  X(cuptiGetVersion)                        \
  X(cuptiSubscribe)                         \
  X(cuptiUnsubscribe)

struct Functions {
#define RHPC_POINTER(name) decltype(&::name) name;
  RHPC_CUPTI_FUNCTIONS(RHPC_POINTER)
#undef RHPC_POINTER
};

extern Functions api;
extern const Host* host;

// Fills `api`, from the library that holds `of_app` if that is given. Throws if it cannot.
void OpenCupti(const void* of_app);
// Null if it lacks the function, or is not open.
void* InOpenCupti(CuptiCall::Name call);
void* InOpenCupti(const char* name);
// After cuptiFinalize.
bool CanRestartCupti();
void DescribeRuntime();

// Throws if CUPTI refused.
void Check(CUptiResult result);

// Of the driver that loaded this library. Null if it has none.
void* InDriver(const char* function);

uint64_t BootNs();

struct Launch {
  int64_t link;
  KeptText range;
  int64_t dispatch;
  int32_t thread;
  uint32_t context;
  bool paused;
  uint64_t boot_ns;
  std::shared_ptr<graphs::Replay> replay;
};

// Runtimes newer than these headers have further callback ids.
inline constexpr size_t kCallbackIds = 2048;
using CallbackId = std::pair<CUpti_CallbackDomain, CUpti_CallbackId>;

// For one thread at a time. Unsubscribe ends the app's subscription too.
void Subscribe();
void Unsubscribe();
// The result of the app's call, if that is about callbacks.
std::optional<int> ShareSubscription(const CuptiCall& call);

std::vector<CallbackId> ChooseCallbacks();
// It is also given those that only the app has chosen.
void OnCallback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
// Callbacks were off for a moment, so the end of a call may have been missed.
void ForgetOpenCalls();
// A graph's launch is kept, because many records share it.
std::optional<Launch> TakeLaunch(uint32_t correlation, bool keep);
// The `stream` column's value for CUPTI's id of a stream.
int64_t StreamOf(uint32_t id);

int64_t NextDispatch();

// When it has returned.
inline bool Succeeded(const CUpti_CallbackData& call) {
  return !call.functionReturnValue || *static_cast<CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
}

// How a call of the driver bears on graphs.
struct GraphRole {
  enum Launches : uint8_t { kNot, kPlainly, kByConfiguration };

  graphs::Call call;
  Launches launches;
  bool adds_node, switches_node;

  bool matters() const { return call != graphs::Call::kNone || launches || adds_node || switches_node; }
};

// Returns the callbacks about resources that it needs. If graphs cannot be followed, no call has a role.
std::vector<CallbackId> StartGraphs();
GraphRole GraphRoleOf(std::string_view driver_call);
// Returns the replay that begins with this call, if one does.
std::unique_ptr<graphs::Replay> OnGraphCall(GraphRole role, const CUpti_CallbackData& call);
void OnGraphNode(CUpti_CallbackId id, const CUpti_ResourceData& resource);

bool WantsActivity();
void StartActivity();
void CollectActivity();
// Kernels that are still running or queued are lost.
void StopActivity();
bool HasEnded(const CUpti_Activity& record);
// For one thread at a time.
void PostRecord(const CUpti_Activity& record);

struct KernelName {
  KeptText symbol, name;
  bool is_of_nccl;
};

// Equal symbols give the same object.
const KernelName& NameOf(const char* symbol);

// Whether the kernels that are launched from now on will get records.
void AwaitRecords(bool will_come);
// Some of those launched so far will get none.
void ForgetAwaited();
// After OnGraphCall, for each call that has a role.
void FollowUnended(GraphRole role, const CUpti_CallbackData& call);
void NoteCapturedNode(const CUpti_GraphData& node);
void NoteKernelEnded(uint32_t context, uint32_t correlation, uint32_t device, const KernelName& name);
// Gives the host each context's first kernel that has not ended. For the thread that posts the records.
void TellUnended();

// The `agent` column's value for a CUDA device. The first call describes the GPUs in the process's info.
int64_t AgentOf(uint32_t device);

}  // namespace rhpc::cupti
