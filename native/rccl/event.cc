#include "rccl/event.h"

#include <iterator>

#include "backend/names.h"
#include "rccl/open_groups.h"

namespace rhpc::rccl {
namespace {

struct Texts {
  Text functions[std::size(kSymbols)], operations[std::size(kFunctions)];
  Text datatypes[std::size(kDatatypes)], reductions[std::size(kReductions)];

  Texts() {
    for (size_t i = 0; i < std::size(kSymbols); i++) functions[i] = Text(kSymbols[i]);
    for (size_t i = 0; i < std::size(kFunctions); i++) operations[i] = Text(kFunctions[i].operation);
    for (size_t i = 0; i < std::size(kDatatypes); i++) datatypes[i] = Text(kDatatypes[i].name);
    for (size_t i = 0; i < std::size(kReductions); i++) reductions[i] = Text(kReductions[i]);
  }
};

const Texts* made_texts = nullptr;
[[gnu::cold, gnu::noinline]] const Texts& MakeTexts() { return *(made_texts = new Texts); }
const Texts& texts() { return made_texts ? *made_texts : MakeTexts(); }

int64_t CachedStreamId(const void* stream) {
  static std::pair<const void*, int64_t> last;
  if (__builtin_expect(stream != last.first, false)) last = {stream, StreamId(stream)};
  return last.second;
}

bool HasKnownDatatype(const Event& event) {
  return MovesData(kFunctions[event.symbol].role) && event.datatype < std::size(kDatatypes);
}

int64_t BytesOf(const Event& event) {
  if (kFunctions[event.symbol].role == Role::kPut && event.datatype < std::size(kDatatypes)) {
    return event.count * kDatatypes[event.datatype].bytes;
  }
  if (!event.communicator || !HasKnownDatatype(event)) return 0;
  const uint64_t shares = kFunctions[event.symbol].per_member ? event.communicator->size : 1;
  return event.count * kDatatypes[event.datatype].bytes * shares;
}

size_t AddCall(Sink& sink, const Event& event, int64_t bytes) {
  CallRow row;
  row.start = sink.FromTicks(event.start);
  row.end = sink.FromTicks(event.end);
  row.thread = sink.thread();
  row.api = Api::kRccl;
  row.name = sink.frame().Intern(texts().functions[event.symbol]);
  row.site = event.site ? sink.Site(event.site) : 0;
  row.bytes = bytes;
  return sink.frame().Add(row);
}

void AddMessage(Frame& frame, const Event& event, size_t call, int64_t bytes, int64_t sequence) {
  MessageRow row;
  row.call = call;
  row.communicator = frame.Intern(event.communicator->descriptor);
  row.flags = MessageFlag::kPosted | (kFunctions[event.symbol].role == Role::kReceive ? MessageFlag::kReceive : 0);
  row.peer = event.peer;
  row.sequence = sequence;
  row.bytes = bytes;
  row.link = event.link;
  frame.Add(row);
}

void AddCollective(Frame& frame, const Event& event, size_t call, int64_t bytes, int64_t sequence) {
  const Function& function = kFunctions[event.symbol];
  CollectiveRow row;
  row.call = call;
  row.communicator = frame.Intern(event.communicator->descriptor);
  row.flags = MessageFlag::kPosted;
  row.operation = frame.Intern(texts().operations[event.symbol]);
  row.sequence = sequence;
  row.root = function.has_peer ? event.peer : -1;
  row.count = function.vector ? -1 : event.count;
  if (HasKnownDatatype(event)) row.datatype = frame.Intern(texts().datatypes[event.datatype]);
  if (function.reduces) row.reduction = frame.Intern(texts().reductions[event.reduction]);
  row.bytes = bytes;
  row.link = event.link;
  row.stream = CachedStreamId(event.stream);
  frame.Add(row);
}

// Adds the call's message or collective, and returns the count that it is the next of.
int64_t& AddOperation(Frame& frame, const Event& event, size_t call, int64_t bytes) {
  Communicator& communicator = *event.communicator;
  const Role role = kFunctions[event.symbol].role;
  if (__builtin_expect(role != Role::kSend && role != Role::kReceive, true)) {
    AddCollective(frame, event, call, bytes, communicator.collectives + 1);
    return communicator.collectives;
  }
  int64_t& count = (role == Role::kSend ? communicator.sends : communicator.receives)[event.peer];
  AddMessage(frame, event, call, bytes, count + 1);
  return count;
}

[[gnu::noinline]] void AddFurtherCommunicators(Frame& frame, Event event, size_t call, std::string_view extra) {
  for (size_t at = 0; at < extra.size(); at += sizeof event.communicator) {
    std::memcpy(&event.communicator, extra.data() + at, sizeof event.communicator);
    if (kFunctions[event.symbol].role == Role::kSplit) {
      // It has no collective yet. Its descriptor alone tells that this process is a member.
      frame.Intern(event.communicator->descriptor);
    } else {
      AddOperation(frame, event, call, 0)++;
    }
  }
}

}  // namespace

[[gnu::flatten]] void Event::Record(Sink& sink, std::string_view extra) const {
  const int64_t bytes = BytesOf(*this);
  const size_t call = AddCall(sink, *this, bytes);
  const Role role = kFunctions[symbol].role;
  if (communicator) {
    int64_t& counted = ++AddOperation(sink.frame(), *this, call, bytes);
    if (groups) NoteInGroup(link, counted);
  } else if (link && EndsGroup(role)) {
    role == Role::kSimulatedEnd ? UndoGroup(link, sink.frame(), call) : ForgetGroup(link);
  }
  if (!extra.empty()) AddFurtherCommunicators(sink.frame(), *this, call, extra);
}

void Event::Describe(Sink& sink) const {
  const int64_t bytes = BytesOf(*this);
  const size_t call = AddCall(sink, *this, bytes);
  if (communicator) AddOperation(sink.frame(), *this, call, bytes);
}

}  // namespace rhpc::rccl
