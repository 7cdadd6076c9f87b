// All that the background thread remembers of MPI between events.
#pragma once
#include "mpi/rows/polling.h"
#include "mpi/rows/request_table.h"

namespace rhpc::mpi {

struct NamedHandle {
  Text name;
  int64_t usual_bytes = 0;
};

[[gnu::cold]] void FreeOldest(Sink& sink, Handle handle);

class Ledger {
 public:
  Ledger();

  CallRow RowOf(Sink& sink, const CallEvent& call, int64_t start, int64_t end) {
    CallRow row;
    row.start = start;
    row.end = end;
    row.thread = sink.thread();
    row.api = Api::kMpi;
    row.name = sink.frame().Intern(names_[call.function]);
    row.site = sink.Site(call.site);
    return row;
  }

  // Both return the row's index.
  size_t AddCall(Sink& sink, const CallEvent& call, int64_t bytes = 0) {
    int64_t start = sink.FromTicks(call.start), end = sink.FromTicks(call.end);
    if (__builtin_expect(polling.is_going_on(), false)) {
      start = std::max(start, polling.Interrupt(sink.thread()));
      end = std::max(start, end);
    }
    CallRow row = RowOf(sink, call, start, end);
    row.bytes = bytes;
    return sink.frame().Add(row);
  }
  size_t AddOpenCall(Sink& sink, const CallEvent& call) {
    return sink.frame().Add(RowOf(sink, call, sink.FromTicks(call.start), sink.snapshot_ns()));
  }

  // The index that the next call's row will have, for rows that must be made before its bytes are known.
  static size_t NextCall(Sink& sink) { return sink.frame().table(CallRow::kTable).rows(); }

  const Text& NameOf(Function function) const { return names_[function]; }
  const Text& OperationOf(Function function) const { return operations_[function]; }

  // A predefined datatype or reduction; for any other, an empty name and no size.
  const NamedHandle& Lookup(Handle handle) {
    auto& [known, named] = recent_[handle * 0x9E3779B97F4A7C15u >> (64 - kRecentBits)];
    if (__builtin_expect(known != handle, false)) named = &Search(known = handle);
    return *named;
  }

  Request& AddRequest(Sink& sink, const CallEvent& call, Handle handle) {
    // An app may drop the shared handle without ever waiting for it, at no cost to MPI.
    constexpr size_t kLongestQueue = 8192;
    size_t queued;
    Request& added = requests.Add(handle, call.end, sink.thread(), queued);
    if (queued > kLongestQueue) FreeOldest(sink, handle);
    return added;
  }

  Communicators communicators;
  Numbering numbering;
  RequestTable requests;
  Polling polling;
  HandleMap<std::vector<Handle>> awaited_lists;  // by thread

 private:
  static constexpr int kRecentBits = 8;

  [[gnu::cold]] const NamedHandle& Search(Handle handle);

  Text names_[kFunctionCount], operations_[kFunctionCount];
  HandleMap<NamedHandle> predefined_;
  const NamedHandle unnamed_;
  struct {
    Handle handle;
    const NamedHandle* named;
  } recent_[1 << kRecentBits];
};

// Never destroyed: events still come while the process exits.
[[gnu::visibility("hidden")]] extern Ledger* the_ledger;
[[gnu::cold]] Ledger& MakeLedger();
inline Ledger& TheLedger() { return the_ledger ? *the_ledger : MakeLedger(); }

// What the files of this folder ask of each other.

// Posts the request's planned messages. Returns the bytes sent.
int64_t PostMessages(Sink& sink, size_t call, const CallEvent& event, const SharedCommunicator& on, Request& request);
void PostCollective(Sink& sink, size_t call, Request& request);
void AddCollective(Sink& sink, size_t call, const Communicator& on, const CollectivePart& part, uint8_t flags,
                   int64_t sequence, int64_t request);
void DescribeAwaited(Sink& sink, size_t call, int64_t thread, Handle awaited);
void DescribeProbe(Sink& sink, size_t call, Handle communicator, const Envelope& sought);

inline constexpr uint8_t kPostedAndCompleted = MessageFlag::kPosted | MessageFlag::kCompleted;

}  // namespace rhpc::mpi
