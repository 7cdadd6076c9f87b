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
  } else if (type && target != library.proc_null) {
    bytes = library.Bytes(count, type);
  }
  log_->Post(PlainEvent{Event(), bytes, request ? library.HandleAt(request) : 0, shared});
}

}  // namespace rhpc::mpi
