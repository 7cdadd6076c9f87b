#include "mpi/calls.h"

namespace rhpc::mpi {

void Plain::Begin(Origin origin, void* frame) {
  if (!Enter(origin, frame)) return;
  NeedStatus(status);
  if (!Is(kPolls)) Show(PlainEvent{Event(), 0, 0, shared});
}

void Plain::Finish(int returned) {
  if (ErrorOf(returned) == 0 && flag && !*flag) return FinishFruitless(awaited);
  if (Stop(returned) != 0) return log_->Post(Event());
  int64_t bytes = 0;
  if (status != kAbsent && status) {
    bytes = library.Received(status).bytes;
  } else if (type && target.rank != library.proc_null) {
    bytes = library.Bytes(count, type);
  }
  const PlainEvent event{Event(), bytes, request ? library.HandleAt(request) : 0, shared};
  if (!window) return log_->Post(event);
  log_->Post(AccessEvent{event, window, target.given && target.rank >= 0 ? target.rank : -1,
                         lock_type == library.lock_exclusive});
}

}  // namespace rhpc::mpi
