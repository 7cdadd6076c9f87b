// Collectives. collectives.cc has the sizes of those that move blocks.
#pragma once
#include "mpi/calls.h"
#include "mpi/pending_requests.h"

namespace rhpc::mpi {

MPI_INLINE void Collective::Begin(Origin origin, void* frame) {
  if (!Enter(origin, frame)) return;
  if (!Is(kReturnsRequest)) Show(AsEvent(0, kUnmeasured));
}

MPI_INLINE void Collective::Finish(int returned) {
  const int result = Stop(returned);
  const bool blocks = !Is(kReturnsRequest);
  if (__builtin_expect(result != 0, 0) && (!blocks || !library.TookPart(result))) return log_->Post(Event());
  if (Is(kPersistent)) RememberPersistent(library.HandleAt(request));
  const int64_t bytes = result == 0 ? Moved() : kUnmeasured;
  log_->Post(AsEvent(blocks ? 0 : library.HandleAt(request), bytes));
}

MPI_INLINE CollectiveEvent Collective::AsEvent(Handle made, int64_t bytes) const {
  const int64_t as_root = !root.given                 ? kNobody
                          : root.rank >= 0            ? root.rank
                          : root.rank == library.root ? kSelfAsRoot
                                                      : kNobody;
  return {Event(), as_root, communicator, made, reduction, {send.count, send.type}, {receive.count, receive.type},
          bytes};
}

// Reads only the arguments that the standard calls significant on this rank: the others may be anything.
MPI_INLINE int64_t Collective::Moved() const {
  const Shape shape = kFunctions[function_].shape;
  if (shape == Shape::kNone || (root.given && root.rank == library.proc_null)) return 0;
  return shape == Shape::kUniform ? library.Bytes(receive.count, receive.type) : MovedInBlocks(*this);
}

}  // namespace rhpc::mpi
