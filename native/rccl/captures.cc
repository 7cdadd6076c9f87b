#include "rccl/captures.h"

#include "rccl/call.h"

namespace rhpc::rccl {

static_assert(sizeof(Event) <= sizeof(CapturedOperation::event));

std::atomic<CaptureHook> capture_hook{nullptr};

bool IsCaptured(Event event) {
  const CaptureHook hook = capture_hook;
  if (!hook || !event.communicator) return false;
  CapturedOperation operation{event.stream, event.communicator, event.communicator->size, event.link, {}};
  event.groups = 0;  // a replay has none
  std::memcpy(operation.event, &event, sizeof event);
  return hook(&operation);
}

// Each is a call of a moment, with the site of its capture.
int64_t Replay(const CapturedOperation* operations, size_t count, int64_t links) {
  ThreadLog* log = LogForRccl();
  if (!log) return 0;
  const int64_t first_link = NewLinks(this_thread, links);
  const Ticks least_ticks = 2 * MeasureClock().per_ns / kFinePerTick + 1;
  for (size_t index = 0; index < count; index++) {
    const Ticks start = Now();
    Event event;
    std::memcpy(&event, operations[index].event, sizeof event);
    event.link = first_link + operations[index].link;
    event.end = Now();
    // An empty call would stand for one that was not recorded.
    event.start = std::min(start, event.end - least_ticks);
    log->Post(event);
  }
  return first_link;
}

}  // namespace rhpc::rccl
