// The rows of collectives, among them the calls that make communicators and those on windows and files.
#include "mpi/rows/ledger.h"
#include "process/secrets.h"

namespace rhpc::mpi {
namespace {

// Keep apart the ids of communicators that have no parent.
enum Lineage : uint64_t { kWorldLineage = 1, kSelfLineage, kMembersLineage };

int RootOf(const CollectiveEvent& event, const Communicator& on) {
  return event.root == kSelfAsRoot ? on.own_index() : event.root >= 0 ? on.IndexOfPeer(event.root) : -1;
}

[[gnu::noinline]] CollectivePart PartOf(const CollectiveEvent& event, const Communicator& on) {
  Ledger& ledger = TheLedger();
  const Shape shape = kFunctions[event.function].shape;
  const int root = RootOf(event, on);
  const bool is_root = root == on.own_index(), rooted = shape == Shape::kGather || shape == Shape::kScatter;
  // The side that is significant on this rank, and so is never MPI_IN_PLACE.
  const Elements& elements = rooted && is_root == (shape == Shape::kScatter) ? event.send : event.receive;
  const NamedHandle& datatype = ledger.Lookup(elements.type);
  const bool alike = !Has(event.function, kVector) && !on.is_inter() && shape != Shape::kNeighborAllgather &&
                     shape != Shape::kNeighborAlltoall;
  int64_t bytes = event.bytes;
  if (bytes == kUnmeasured) {
    bytes = alike ? elements.count * datatype.usual_bytes * (shape == Shape::kUniform ? 1 : on.peer_count()) : 0;
  } else if (rooted && !is_root && !Has(event.function, kVector)) {
    bytes *= on.local_size();
  }
  return {event.function, &datatype.name, &ledger.Lookup(event.reduction).name, root, alike ? elements.count : -1,
          bytes};
}

CollectivePart PartOf(const CreationEvent& event) {
  const Text* none = &TheLedger().Lookup(0).name;
  return {event.function, none, none, -1, 0, 0};
}

CollectivePart PartOf(const PlainEvent& event) {
  const Text* none = &TheLedger().Lookup(0).name;
  return {event.function, none, none, -1, -1, event.bytes};
}

void AddOrPost(Sink& sink, size_t call, const CallEvent& event, const SharedCommunicator& on,
               const CollectivePart& part, Handle request) {
  if (!request) return AddCollective(sink, call, *on, part, kPostedAndCompleted, ++on->collectives, 0);
  Request& added = TheLedger().AddRequest(sink, event, request);
  added.communicator = on;
  added.is_collective = true;
  added.collective = part;
  PostCollective(sink, call, added);
}

void DescribeCollective(Sink& sink, size_t call, const Communicator& on, const CollectivePart& part) {
  AddCollective(sink, call, on, part, MessageFlag::kPosted, on.collectives + 1, 0);
}

SharedCommunicator Create(const CreationEvent& event, Communicator* parent, uint64_t place, std::string_view list) {
  Ledger& ledger = TheLedger();
  const std::string& name = ledger.NameOf(event.function).value();
  if (Has(event.function, kCopies)) return parent->Copy(name, place);
  std::optional<uint64_t> id;
  if (Has(event.function, kByMembers)) {
    const uint64_t key = Mix(Mix(kMembersLineage, event.members.hash), event.label);
    id = Mix(key, ledger.communicators.CountUse(key));
  } else {
    id = parent->ChildId(Mix(place, event.members.hash));
  }
  if (!event.members.all_in_world) id.reset();
  return MakeCommunicator(id, name, event.members, std::string(list));
}

[[gnu::noinline]] void RecordAnyCollective(Sink& sink, const CollectiveEvent& event, const SharedCommunicator& on) {
  Ledger& ledger = TheLedger();
  const CollectivePart part = PartOf(event, *on);
  const int64_t moved = event.bytes == kUnmeasured ? 0 : event.bytes;
  if (!Has(event.function, kPersistent))
    return AddOrPost(sink, ledger.AddCall(sink, event, moved), event, on, part, event.request);
  // Members may start persistent collectives in different orders, so each counts on a communicator of its own.
  ledger.AddCall(sink, event);
  Request& added = ledger.AddRequest(sink, event, event.request);
  added.communicator = on->Copy(ledger.NameOf(event.function).value(), on->children++);
  added.persistent = true;
  added.is_collective = true;
  added.collective = part;
  added.collective_bytes = moved;
}

}  // namespace

[[gnu::flatten]] void CollectiveEvent::Record(Sink& sink, std::string_view) const {
  Ledger& ledger = TheLedger();
  const SharedCommunicator& on = ledger.communicators.Of(communicator);
  const Shape shape = kFunctions[function].shape;
  // Barriers, broadcasts and reductions that block are most of all collectives, and need no reckoning.
  if (__builtin_expect(
          (shape == Shape::kNone || shape == Shape::kUniform) && !request && bytes != kUnmeasured && !on->is_inter(),
          true)) {
    const size_t call = ledger.AddCall(sink, *this, bytes);
    const CollectivePart part{
        function, &ledger.Lookup(receive.type).name, &ledger.Lookup(reduction).name, RootOf(*this, *on), receive.count,
        bytes};
    return AddCollective(sink, call, *on, part, kPostedAndCompleted, ++on->collectives, 0);
  }
  RecordAnyCollective(sink, *this, on);
}

void CollectiveEvent::Describe(Sink& sink) const {
  Ledger& ledger = TheLedger();
  const size_t call = ledger.AddOpenCall(sink, *this);
  if (const Communicator* on = ledger.communicators.Find(communicator)) {
    DescribeCollective(sink, call, *on, PartOf(*this, *on));
  }
}

void PlainEvent::Record(Sink& sink, std::string_view) const {
  Ledger& ledger = TheLedger();
  const size_t call = ledger.AddCall(sink, *this, bytes);
  if (ledger.communicators.Find(shared)) {
    AddOrPost(sink, call, *this, ledger.communicators.Of(shared), PartOf(*this), request);
  } else if (request) {
    // It has no rows to complete, but may share its handle with requests that do.
    ledger.AddRequest(sink, *this, request);
  }
}

void AccessEvent::Record(Sink& sink, std::string_view extra) const {
  PlainEvent::Record(sink, extra);
  const Communicator* on = TheLedger().communicators.Find(window);
  if (!on) return;
  AccessRow row;
  row.call = Ledger::NextCall(sink) - 1;
  row.communicator = sink.frame().Intern(on->descriptor());
  row.target = target;
  row.exclusive = exclusive;
  sink.frame().Add(row);
}

void PlainEvent::Describe(Sink& sink) const {
  Ledger& ledger = TheLedger();
  const size_t call = ledger.AddOpenCall(sink, *this);
  if (const Communicator* on = ledger.communicators.Find(shared)) DescribeCollective(sink, call, *on, PartOf(*this));
}

void CreationEvent::Record(Sink& sink, std::string_view extra) const {
  Ledger& ledger = TheLedger();
  const size_t call = ledger.AddCall(sink, *this);
  const SharedCommunicator from = parent ? ledger.communicators.Of(parent) : nullptr;
  const uint64_t place = from ? from->children++ : 0;
  SharedCommunicator made;
  if (created) {
    made = Create(*this, from.get(), place, extra);
    made->created = end;
    made->SetSite(Sites::TextOf(site));
    ledger.communicators.Set(created, made);
  }
  // Where only the members call, it is the first collective of what they make.
  if (from || made) AddOrPost(sink, call, *this, from ? from : made, PartOf(*this), request);
}

void CreationEvent::Describe(Sink& sink) const {
  Ledger& ledger = TheLedger();
  const size_t call = ledger.AddOpenCall(sink, *this);
  if (const Communicator* on = ledger.communicators.Find(parent)) DescribeCollective(sink, call, *on, PartOf(*this));
}

void ReleaseEvent::Record(Sink&, std::string_view) const {
  Communicators& communicators = TheLedger().communicators;
  // Another thread may already have been given the handle for a new one.
  const Communicator* held = communicators.Find(communicator);
  if (held && held->created <= start) communicators.Erase(communicator);
}

void NamingEvent::Record(Sink&, std::string_view title) const {
  if (Communicator* named = TheLedger().communicators.Find(communicator)) named->SetTitle(MaskText(title));
}

void WorldEvent::Record(Sink&, std::string_view) const {
  Communicators& communicators = TheLedger().communicators;
  if (communicators.Find(library.world)) return;
  const std::string all = size > 1 ? "0-" + std::to_string(size - 1) : "0";
  communicators.Set(library.world,
                    MakeCommunicator(Mix(kWorldLineage, 0), "MPI_COMM_WORLD", Membership{size, rank}, all));
  communicators.Set(library.self, MakeCommunicator(Mix(Mix(kSelfLineage, 0), rank), "MPI_COMM_SELF", Membership{1, 0},
                                                   std::to_string(rank)));
}

void PostCollective(Sink& sink, size_t call, Request& request) {
  request.sequence = ++request.communicator->collectives;
  request.id = TheLedger().numbering.NewId();
  AddCollective(sink, call, *request.communicator, request.collective, MessageFlag::kPosted, request.sequence,
                request.id);
}

void AddCollective(Sink& sink, size_t call, const Communicator& on, const CollectivePart& part, uint8_t flags,
                   int64_t sequence, int64_t request) {
  Frame& frame = sink.frame();
  CollectiveRow row;
  row.call = call;
  row.communicator = frame.Intern(on.descriptor());
  row.flags = flags;
  row.operation = frame.Intern(TheLedger().OperationOf(part.function));
  row.sequence = sequence;
  row.request = request;
  row.root = part.root;
  row.count = part.count;
  row.datatype = frame.Intern(*part.datatype);
  row.reduction = frame.Intern(*part.reduction);
  row.bytes = part.bytes;
  frame.Add(row);
}

}  // namespace rhpc::mpi
