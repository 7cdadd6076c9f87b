// The entry point that rocprofiler-sdk calls, and what the parts share.
#include "rocprofiler/back_end.h"

#include <dlfcn.h>

#include <cstdlib>

#include "rocprofiler/gate.h"
#include "rocprofiler/symbols.h"

namespace rhpc::rocprofiler {

const Host* host;

namespace {

constexpr char kName[] = "rocprof-hpc";

sdk::Family family;
const std::vector<sdk::Agent>* agents;

void GiveUp(const char* why) {
  char text[512];
  std::snprintf(text, sizeof text, "GPU work is not recorded: %s", why);
  host->unseen_gpu(text);
}

int Initialize(void*, void*) {
  try {
    agents = new std::vector(sdk::Agents());
    const Contexts contexts = CreateContexts();
    for (auto part : {TraceSymbols, TraceRuntimes}) Try([&] { part(contexts.lasting); });
    for (auto part : {InterceptRccl, InterceptMarkers, FollowGraphs}) Try(part);
    for (auto part : {TraceRuntimeCalls, TraceMemory}) Try([&] { part(contexts.calls); });
    for (auto part : {TraceDispatches, TraceScratch}) Try([&] { part(contexts.queues); });
    bool counting = false;
    Try([&] { counting = CollectCounters(contexts.counting); });
    WatchForks(counting);
    OpenGate(contexts, counting);
  } catch (const std::exception& error) {
    GiveUp(error.what());
  }
  return 0;
}

void Finalize(void*) {
  RetireGate();
  Try(PublishSymbols);
}

// A process may hold several copies of the SDK, as with PyTorch's wheels. `version_text` lies in the one that calls.
void BindCaller(const char* version_text) {
  Dl_info place;
  void* library = dladdr(version_text, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  sdk::Bind(library ? library : RTLD_DEFAULT);
}

// The C++ runtime has just tried to set about this much aside for exceptions. Without it, throwing bad_alloc aborts.
bool CanThrow() {
  void* volatile room = malloc(128 << 10);
  const bool found = room;
  free(room);
  return found;
}

template <typename Record>
void Deliver(Record record, sdk::Slot* slot, void* listener) noexcept {
  const Event event{static_cast<int64_t>(record.thread),
                    static_cast<int64_t>(record.correlation),
                    record.external,
                    record.operation,
                    record.phase,
                    record.payload};
  SpareForkedChildren();
  if (record.phase == sdk::kPhaseEnter) WatchSdkMemory(record.correlation);
  Try([&] { static_cast<Listener*>(listener)->Hear(event, *slot); });
}

}  // namespace

void Listen(sdk::Handle context, const sdk::Domain& domain, Listener& listener, const std::vector<int>& operations) {
  const auto deliver = family == sdk::Family::k0
                           ? reinterpret_cast<sdk::TracingCallback>(Deliver<sdk::CallbackRecord0>)
                           : reinterpret_cast<sdk::TracingCallback>(Deliver<sdk::CallbackRecord1>);
  sdk::Check(sdk::api.configure_callback_tracing_service(context, domain.kind(), operations.data(), operations.size(),
                                                         deliver, &listener),
             "tracing " + domain.name());
}

std::optional<sdk::Domain> DomainIfOn(const char* variable, std::string_view name) {
  if (!host->is_on(variable)) return std::nullopt;
  sdk::Domain domain(name);
  if (domain.exists()) return domain;
  host->notice(variable, ("this ROCm cannot trace " + domain.name() + "; the rest is recorded").c_str());
  return std::nullopt;
}

int64_t NodeOf(sdk::Handle handle) {
  for (const sdk::Agent& agent : *agents) {
    if (agent.handle == handle) return agent.node;
  }
  return -1;
}

std::vector<KeptText> KeepNames(const sdk::Domain& domain) {
  std::vector<KeptText> names;
  for (const char* name : domain.operations()) names.push_back(host->Keep(name));
  return names;
}

extern "C" __attribute__((visibility("default"))) sdk::ConfigureResult* rocprofiler_configure(uint32_t version,
                                                                                              const char* version_text,
                                                                                              uint32_t /*priority*/,
                                                                                              void* client) noexcept {
  host = FindHost();
  if (!host || !host->chosen()) return nullptr;
  if (!CanThrow()) return GiveUp("the process is out of memory"), nullptr;
  family = sdk::FamilyOf(version);
  try {
    if (family == sdk::Family::kUnknown) {
      throw sdk::Failure("the app loaded rocprofiler-sdk " + sdk::VersionText(version) +
                         ", which this release does not know (try --gpu-backend rocprofv3)");
    }
    BindCaller(version_text);
  } catch (const std::exception& error) {
    GiveUp(error.what());
    return nullptr;
  }
  // At the other family's offset, the name would overwrite the handle by which the SDK finalises us.
  (family == sdk::Family::k0 ? static_cast<sdk::ClientId0*>(client)->name
                             : static_cast<sdk::ClientId1*>(client)->name) = kName;
  static sdk::ConfigureResult result{sizeof result, Initialize, Finalize, nullptr};
  return &result;
}

}  // namespace rhpc::rocprofiler
