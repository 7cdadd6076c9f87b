// What the parts of the rocprofiler-sdk back end share.
//
// Everything arrives by callback and goes straight into the recorder's rings, which lose nothing and are written every
// second. The SDK's own buffers would add a copy, and a crash would lose what they hold.
// Callbacks can run after static destructors, so the parts' state is allocated once and never destroyed.
#pragma once
#include <cstdio>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "backend/host.h"
#include "graphs/graphs.h"
#include "rocprofiler/sdk.h"

namespace rhpc::rocprofiler {

extern const Host* host;

// Tells the user once for each topic. It allocates nothing, as memory may be what ran out.
template <typename... Values>
void Tell(const char* topic, const char* format, Values... values) {
  char message[512];
  snprintf(message, sizeof message, format, values...);
  host->notice(topic, message);
}

// No exception may reach the SDK or the app. A failure is told once, and all else goes on.
template <typename Step>
void Try(Step step) {
  try {
    step();
  } catch (const std::bad_alloc&) {
    host->notice("GPU memory shortage", "the process ran out of memory, so some GPU work is not recorded");
  } catch (const std::exception& error) {
    Tell(error.what(), "rocprofiler-sdk: %s", error.what());
  }
}

// A callback record of either family.
struct Event {
  int64_t thread, correlation;
  sdk::Slot external;
  int operation, phase;
  const void* payload;

  template <typename Payload>
  const Payload& As() const {
    return *static_cast<const Payload*>(payload);
  }

  // Where a HIP call's argument lies.
  const char* Argument(size_t offset) const {
    return static_cast<const char*>(payload) + sdk::kArgumentsOffset + offset;
  }
};

class Listener {
 public:
  // `slot` lasts from a call's enter phase to its exit.
  virtual void Hear(const Event& event, sdk::Slot& slot) = 0;

 protected:
  ~Listener() = default;
};

// With no `operations`, all of the domain's.
void Listen(sdk::Handle context, const sdk::Domain& domain, Listener& listener,
            const std::vector<int>& operations = {});

// The domain, if `variable` turns it on. Asking for one that this SDK lacks gives a notice.
std::optional<sdk::Domain> DomainIfOn(const char* variable, std::string_view name);

// The clock of the SDK and of posted rows.
inline int64_t BootNs() {
  timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// The KFD node id of an agent; -1 if it is unknown.
int64_t NodeOf(sdk::Handle agent);

// Each operation's name, by its number.
std::vector<KeptText> KeepNames(const sdk::Domain& domain);

// The parts. Each subscribes to what the settings ask of it, and throws sdk::Failure if the SDK refuses.
void TraceSymbols(sdk::Handle context);
void TraceRuntimes(sdk::Handle context);
void InterceptMarkers();
void InterceptRccl();
void FollowGraphs();
void TraceRuntimeCalls(sdk::Handle context);
void TraceDispatches(sdk::Handle context);
void TraceMemory(sdk::Handle context);
void TraceScratch(sdk::Handle context);
bool CollectCounters(sdk::Handle context);  // false if none are wanted

// These keep the SDK's exit handlers from hanging a forked child that calls `exit`. The SDK adds one right after our
// initialisation, so the second has to come later than that. Only its first call does anything.
void WatchForks(bool counting);
void SpareForkedChildren();

// The stream of the HIP call that this thread is in; 0 if none.
int64_t CurrentStream();

// Of the graph that this thread is launching; null if none, or if that holds no RCCL operation.
graphs::Replay* CurrentReplay();

// Whether the gate has been closed since that launch began. Its further kernels would be taken for the missed ones.
bool HasReplayLostKernels();

// Warns if counters are being collected, which can deadlock RCCL.
void NoteRcclInUse();

}  // namespace rhpc::rocprofiler
