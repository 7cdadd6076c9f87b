// Sends, receives and probes.
#pragma once
#include "mpi/calls.h"
#include "mpi/pending_requests.h"

namespace rhpc::mpi {

MPI_INLINE void Transfer::Begin(Origin origin, void* frame) {
  if (!Enter(origin, frame)) return;
  if (Is(kReturnsRequest)) return;
  NeedStatus(status);
  const auto counted = [](const Side& side) {
    return side.peer.given ? Envelope{library.Peer(side.peer.rank), library.Tag(side.tag), side.count} : Envelope{};
  };
  Show(OpenTransferEvent{Event(), communicator, counted(send), counted(receive), send.type, receive.type});
}

MPI_INLINE void Transfer::Finish(int returned) {
  const int result = Stop(returned);
  const bool blocks = !Is(kReturnsRequest);
  // A message that was too long has still been taken.
  if (__builtin_expect(result != 0, 0) && (!blocks || library.ErrorClass(result) != library.error_truncate)) {
    return log_->Post(Event());
  }
  if (Is(kPersistent)) RememberPersistent(library.HandleAt(request));
  const bool arrived = blocks && receive.peer.given && library.Peer(receive.peer.rank) != kNobody;
  const Envelope sent = AsPosted(send), received = arrived ? library.Received(status) : AsPosted(receive);
  if (send.peer.given != receive.peer.given && !Is(kPersistent)) {
    return send.peer.given ? PostOneWay<false>(sent) : PostOneWay<true>(received);
  }
  log_->Post(TransferEvent{Event(), communicator, blocks ? 0 : library.HandleAt(request), sent, received});
}

MPI_INLINE Envelope Transfer::AsPosted(const Side& side) const {
  if (!side.peer.given || library.Peer(side.peer.rank) == kNobody) return {};
  return {library.Peer(side.peer.rank), library.Tag(side.tag), library.Bytes(side.count * partitions, side.type)};
}

template <bool kReceives>
MPI_INLINE void Transfer::PostOneWay(const Envelope& envelope) const {
  if (!Is(kReturnsRequest)) return log_->Post(BlockingMessageEvent<kReceives>{Event(), communicator, envelope});
  log_->Post(PostedMessageEvent<kReceives>{Event(), communicator, library.HandleAt(request), envelope});
}

MPI_INLINE void Probe::Begin(Origin origin, void* frame) {
  if (!Enter(origin, frame)) return;
  NeedStatus(status);
  if (!Is(kPolls)) Show(ProbeEvent{Event(), communicator, 0, {library.Peer(source), library.Tag(tag), 0}});
}

MPI_INLINE void Probe::Finish(int returned) {
  if (Is(kPolls) && ErrorOf(returned) == 0 && flag && !*flag) {
    return FinishFruitless(communicator, library.Peer(source), library.Tag(tag));
  }
  if (Stop(returned) != 0 || source == library.proc_null) return log_->Post(Event());
  log_->Post(ProbeEvent{Event(), communicator, message ? library.HandleAt(message) : 0, library.Received(status)});
}

MPI_INLINE void MatchedReceive::Begin(Origin origin, void* frame) {
  if (!Enter(origin, frame)) return;
  claimed_ = message ? library.HandleAt(message) : 0;
  if (!request) Show(OpenWaitEvent{Event(), claimed_});
}

MPI_INLINE void MatchedReceive::Finish(int returned) {
  const int result = Stop(returned);
  if (!library.TookPart(result)) return log_->Post(Event());
  log_->Post(MatchedReceiveEvent{Event(), claimed_, request && result == 0 ? library.HandleAt(request) : 0});
}

}  // namespace rhpc::mpi
