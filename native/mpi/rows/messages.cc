// The rows of sends, receives and probes.
#include "mpi/rows/ledger.h"

namespace rhpc::mpi {
namespace {

constexpr uint8_t kSend = 0, kReceive = MessageFlag::kReceive;

void AddBlocking(Sink& sink, size_t call, const CallEvent& event, const SharedCommunicator& on,
                 const Envelope& envelope, uint8_t flags) {
  Numbering& numbering = TheLedger().numbering;
  flags |= numbering.Race(*on, envelope, flags, event, sink.thread());
  if (const int64_t sequence = numbering.NumberAtOnce(*on, envelope, flags)) {
    return AddMessage(sink, call, *on, envelope, flags | kPostedAndCompleted, sequence, 0);
  }
  Posting& parked = *numbering.Post(on, envelope, flags);
  AddMessage(sink, call, parked, kPostedAndCompleted);
  numbering.End(parked);
  numbering.LimitParked(sink, call);
}

Posting* PostMessage(Sink& sink, size_t call, const CallEvent& event, const SharedCommunicator& on,
                     const Envelope& envelope, uint8_t direction) {
  Numbering& numbering = TheLedger().numbering;
  Posting* posting =
      numbering.Post(on, envelope, direction | numbering.Race(*on, envelope, direction, event, sink.thread()));
  AddMessage(sink, call, *posting, MessageFlag::kPosted);
  return posting;
}

// Partitioned requests pair up once, in the order of their creation, and then start in any order. So each pair gets
// a communicator to itself.
[[gnu::noinline]] SharedCommunicator PairOf(const TransferEvent& event, Communicator& on) {
  Ledger& ledger = TheLedger();
  const bool sends = event.function == kMPI_Psend_init;
  const Envelope& envelope = sends ? event.send : event.receive;
  const int own = on.own_index(), other = on.IndexOfPeer(envelope.peer);
  const uint64_t pair = Mix(Mix(Mix(kMPI_Psend_init, sends ? own : other), sends ? other : own), envelope.tag);
  const uint64_t earlier = ledger.communicators.CountUse(Mix(on.ChildId(pair).value_or(0), sends));
  return on.Copy(ledger.NameOf(kMPI_Psend_init).value(), Mix(pair, earlier));
}

}  // namespace

template <bool kReceives>
[[gnu::flatten]] void BlockingMessageEvent<kReceives>::Record(Sink& sink, std::string_view) const {
  Ledger& ledger = TheLedger();
  const size_t call = ledger.AddCall(sink, *this, envelope.bytes);
  if (envelope.peer >= 0) AddBlocking(sink, call, *this, ledger.communicators.Of(communicator), envelope, kReceives);
}

template <bool kReceives>
[[gnu::flatten]] void PostedMessageEvent<kReceives>::Record(Sink& sink, std::string_view) const {
  Ledger& ledger = TheLedger();
  const size_t call = ledger.AddCall(sink, *this, kReceives ? 0 : envelope.bytes);
  Request& added = ledger.AddRequest(sink, *this, request);
  if (envelope.peer == kNobody) return;
  added.postings[kReceives] =
      PostMessage(sink, call, *this, ledger.communicators.Of(communicator), envelope, kReceives);
}

template struct BlockingMessageEvent<false>;
template struct BlockingMessageEvent<true>;
template struct PostedMessageEvent<false>;
template struct PostedMessageEvent<true>;

void TransferEvent::Record(Sink& sink, std::string_view) const {
  Ledger& ledger = TheLedger();
  if (!request) {
    const size_t call = ledger.AddCall(sink, *this, send.bytes + receive.bytes);
    if (send.peer >= 0) AddBlocking(sink, call, *this, ledger.communicators.Of(communicator), send, kSend);
    if (receive.peer >= 0) AddBlocking(sink, call, *this, ledger.communicators.Of(communicator), receive, kReceive);
    return;
  }
  const bool persistent = Has(function, kPersistent);
  const size_t call = ledger.AddCall(sink, *this, persistent ? 0 : send.bytes);
  const SharedCommunicator& on = ledger.communicators.Of(communicator);
  Request& added = ledger.AddRequest(sink, *this, request);
  added.planned[kSend] = send;
  added.planned[kReceive] = receive;
  added.persistent = persistent;
  if (!persistent) {
    PostMessages(sink, call, *this, on, added);
  } else {
    added.communicator = function == kMPI_Psend_init || function == kMPI_Precv_init ? PairOf(*this, *on) : on;
  }
}

int64_t PostMessages(Sink& sink, size_t call, const CallEvent& event, const SharedCommunicator& on, Request& request) {
  for (const uint8_t direction : {kSend, kReceive}) {
    const Envelope& envelope = request.planned[direction];
    if (envelope.peer != kNobody) request.postings[direction] = PostMessage(sink, call, event, on, envelope, direction);
  }
  return request.planned[kSend].bytes;
}

void OpenTransferEvent::Describe(Sink& sink) const {
  Ledger& ledger = TheLedger();
  const size_t call = ledger.AddOpenCall(sink, *this);
  Communicator* on = ledger.communicators.Find(communicator);
  const auto describe = [&](Envelope envelope, Handle type, uint8_t direction) {
    if (!on || envelope.peer == kNobody) return;
    envelope.bytes *= ledger.Lookup(type).usual_bytes;
    const int64_t sequence = ledger.numbering.Next(*on, envelope, direction);
    AddMessage(sink, call, *on, envelope, direction | MessageFlag::kPosted, sequence, 0);
  };
  describe(send, send_type, kSend);
  describe(receive, receive_type, kReceive);
}

void ProbeEvent::Record(Sink& sink, std::string_view) const {
  Ledger& ledger = TheLedger();
  const size_t call = ledger.AddCall(sink, *this);
  const SharedCommunicator& on = ledger.communicators.Of(communicator);
  if (!Has(function, kPolls) && ledger.numbering.Next(*on, found, kReceive))
    DescribeProbe(sink, call, communicator, found);
  if (!message) return;
  Request& claimed = ledger.AddRequest(sink, *this, message);
  claimed.planned[kSend] = {};
  claimed.planned[kReceive] = found;
  PostMessages(sink, call, *this, on, claimed);
}

void ProbeEvent::Describe(Sink& sink) const {
  DescribeProbe(sink, TheLedger().AddOpenCall(sink, *this), communicator, found);
}

void DescribeProbe(Sink& sink, size_t call, Handle communicator, const Envelope& sought) {
  Ledger& ledger = TheLedger();
  Communicator* on = ledger.communicators.Find(communicator);
  if (!on || sought.peer == kNobody) return;
  AddMessage(sink, call, *on, sought, kReceive | MessageFlag::kProbe, ledger.numbering.Next(*on, sought, kReceive), 0);
}

}  // namespace rhpc::mpi
