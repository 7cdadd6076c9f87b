// Calls into HIP, HSA, rocDecode and rocJPEG.
#include <pthread.h>

#include <cstring>

#include "rocprofiler/back_end.h"
#include "rocprofiler/detour.h"
#include "rocprofiler/gate.h"
#include "rocprofiler/hip_calls.h"

namespace rhpc::rocprofiler {
namespace {

struct PlainApi {
  const char *variable, *domain;
  Api::Value api;
};

constexpr PlainApi kPlainApis[] = {
    {"ROCPROF_HIP_COMPILER_API_TRACE", "HIP_COMPILER_API", Api::kHipCompiler},
    {"ROCPROF_HSA_CORE_API_TRACE", "HSA_CORE_API", Api::kHsaCore},
    {"ROCPROF_HSA_AMD_EXT_API_TRACE", "HSA_AMD_EXT_API", Api::kHsaAmd},
    {"ROCPROF_HSA_IMAGE_EXT_API_TRACE", "HSA_IMAGE_EXT_API", Api::kHsaImage},
    {"ROCPROF_HSA_FINALIZER_EXT_API_TRACE", "HSA_FINALIZE_EXT_API", Api::kHsaFinalize},
    {"ROCPROF_ROCDECODE_API_TRACE", "ROCDECODE_API", Api::kRocdecode},
    {"ROCPROF_ROCJPEG_API_TRACE", "ROCJPEG_API", Api::kRocjpeg},
};

// Not `thread_local`: in a library that is loaded late, the loader allocates those on first use, and aborts if it
// cannot.
std::optional<pthread_key_t> stream_key;

void SetCurrentStream(int64_t stream) {
  if (stream_key) pthread_setspecific(*stream_key, reinterpret_cast<void*>(stream));
}

void Record(const Event& event, Api::Value api, KeptText name) {
  if (event.phase == sdk::kPhaseEnter) return host->begin_call(api, name, event.correlation);
  host->end_call();
}

class PlainCalls final : public Listener {
 public:
  PlainCalls(const sdk::Domain& domain, Api::Value api) : names_(KeepNames(domain)), api_(api) {}

  void Hear(const Event& event, sdk::Slot&) override { Record(event, api_, names_.at(event.operation)); }

 private:
  const std::vector<KeptText> names_;
  const Api::Value api_;
};

// The calls in which a thread waits for the GPU. Freeing waits for all work on the device.
bool Blocks(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (has("Async") || has("Graph")) return false;
  return has("Synchronize") || has("Memcpy") || has("hipFree") || has("hipHostFree");
}

constexpr char kHipVariable[] = "ROCPROF_HIP_RUNTIME_API_TRACE";

bool RecordsBlockingCalls() { return host->is_on(kHipVariable) || !*host->setting(kHipVariable); }

// The SDK reports nothing between windows. Waiting for the GPU would then pass for the host's own work, and a rank
// that hangs there would stand in no call.
template <size_t kPlace, typename Function>
void RecordBetweenWindows(sdk::Table& table, const char* function) {
  Detour<Function>::Install(table, kPlace, [name = host->Keep(function)](auto proceed, auto...) {
    if (!IsBetweenWindows()) return proceed();
    host->begin_call(Api::kHipRuntime, name, 0);
    const Finally ending{host->end_call};
    return proceed();
  });
}

void RecordWaitsBetweenWindows(sdk::Table& table) {
  using sdk::Pointer;
#define RHPC_RECORD_WAIT(function, place, parameters) RecordBetweenWindows<place, int parameters>(table, #function);
  RHPC_HIP_WAIT_PLACES(RHPC_RECORD_WAIT)
}

// Each call that the SDK reports costs time and memory, so by default it reports only those that block, which are
// recorded, and those that name a stream, which are not.
class HipCalls final : public Listener {
 public:
  explicit HipCalls(const sdk::Domain& domain) : calls_(domain.operations().size()) {
    const bool all = host->is_on(kHipVariable), blocking = RecordsBlockingCalls();
    for (size_t operation = 0; operation < calls_.size(); operation++) {
      const char* name = domain.operations()[operation];
      if (all || (blocking && Blocks(name))) calls_[operation].name = host->Keep(name);
    }
    if (!host->is_on("ROCPROF_KERNEL_TRACE") && !host->is_on("ROCPROF_MEMORY_COPY_TRACE")) return;
    Call absent;
    const auto named = [&](const char* name) -> Call& {
      const int operation = domain.Find(name);
      return operation < 0 ? absent : calls_[operation];
    };
#define RHPC_USES_STREAM(function, offset) named(#function).stream_offset = offset;
#define RHPC_IS_CONFIGURED(function, offset) RHPC_USES_STREAM(function, offset) named(#function).configured = true;
#define RHPC_CREATES_STREAM(function) named(#function).creates_stream = true;
    RHPC_HIP_STREAM_CALLS(RHPC_USES_STREAM)
    RHPC_LATER_HIP_STREAM_CALLS(RHPC_USES_STREAM)
    RHPC_HIP_CONFIGURED_LAUNCHES(RHPC_IS_CONFIGURED)
    RHPC_HIP_STREAM_CREATORS(RHPC_CREATES_STREAM)
  }

  std::vector<int> Wanted() const {
    std::vector<int> operations;
    for (size_t operation = 0; operation < calls_.size(); operation++) {
      const Call& call = calls_[operation];
      if (call.name || call.stream_offset >= 0 || call.creates_stream) operations.push_back(operation);
    }
    return operations;
  }

  void Hear(const Event& event, sdk::Slot& outer_stream) override {
    const Call& call = calls_.at(event.operation);
    if (call.name) Record(event, Api::kHipRuntime, call.name);
    if (call.stream_offset >= 0) {
      if (event.phase == sdk::kPhaseEnter) {
        outer_stream = CurrentStream();
        const char* holder =
            call.configured ? static_cast<const char*>(PointerAt(event.Argument(0))) : event.Argument(0);
        SetCurrentStream(holder ? host->stream_id(PointerAt(holder + call.stream_offset)) : 0);
      } else {
        SetCurrentStream(outer_stream);
      }
    } else if (call.creates_stream && event.phase == sdk::kPhaseExit) {
      // Streams are numbered by first sight, and so in the order of their creation, as rocprofv3's are.
      if (const void* made = PointerAt(event.Argument(0))) host->stream_id(PointerAt(made));
    }
  }

 private:
  struct Call {
    KeptText name = 0;  // 0 if it is not recorded
    int stream_offset = -1;
    bool configured = false;  // the offset is in what the first argument points to
    bool creates_stream = false;
  };

  static const void* PointerAt(const void* place) {
    const void* pointer;
    memcpy(&pointer, place, sizeof pointer);
    return pointer;
  }

  std::vector<Call> calls_;
};

}  // namespace

void TraceRuntimeCalls(sdk::Handle context) {
  if (pthread_key_t key; pthread_key_create(&key, nullptr) == 0) stream_key = key;
  const sdk::Domain hip("HIP_RUNTIME_API");
  HipCalls& calls = *new HipCalls(hip);
  if (const std::vector<int> wanted = calls.Wanted(); !wanted.empty()) Listen(context, hip, calls, wanted);
  for (const auto& [variable, name, api] : kPlainApis) {
    if (const auto domain = DomainIfOn(variable, name)) Listen(context, *domain, *new PlainCalls(*domain, api));
  }
  if (RecordsBlockingCalls()) EditTable<sdk::kHipTable>("HIP", RecordWaitsBetweenWindows);
}

int64_t CurrentStream() { return stream_key ? reinterpret_cast<int64_t>(pthread_getspecific(*stream_key)) : 0; }

}  // namespace rhpc::rocprofiler
