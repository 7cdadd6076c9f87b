// The rows of the calls that start, complete, cancel and free requests.
#include "mpi/rows/ledger.h"

namespace rhpc::mpi {
namespace {

// Enough to tell whom a thread waits for, in a snapshot that is rewritten every second.
constexpr size_t kMostDescribed = 1024;
constexpr size_t kMostAwaitedLists = 4096;

// Returns the bytes received.
int64_t CompleteMessage(Sink& sink, size_t call, Posting& posting, const Envelope& status, Ending ending) {
  Numbering& numbering = TheLedger().numbering;
  const bool receives = posting.flags & MessageFlag::kReceive;
  // Only a receive's status is sure to be filled in.
  const Envelope& posted = posting.envelope;
  const bool status_fits = receives && status.peer >= 0 && status.tag >= 0 &&
                           (posted.peer == kAny || posted.peer == status.peer) &&
                           (posted.tag == kAny || posted.tag == status.tag);
  const Envelope arrived = status_fits ? status : posted;
  int64_t bytes = 0;
  if (posting.cancelling && ending == Ending::kCancelled) {
    numbering.Settle(sink, call, posting, nullptr);
    AddMessage(sink, call, posting, MessageFlag::kCompleted | MessageFlag::kCancelled);
  } else if (ending == Ending::kFailed || arrived.peer == kAny || arrived.tag == kAny) {
    numbering.Abandon(sink, call, posting);
  } else {
    numbering.Settle(sink, call, posting, &arrived);
    AddMessage(sink, call, posting, MessageFlag::kCompleted);
    bytes = receives ? arrived.bytes : 0;
  }
  numbering.End(posting);
  numbering.LimitParked(sink, call);
  return bytes;
}

// MPICH does not fill in MPI_Isendrecv's status, which holds whatever an earlier request left there.
bool LacksStatus(const Request& request) {
  return request.postings[0] && request.postings[1] && library.family != Family::kOpenMpi;
}

int64_t Complete(Sink& sink, size_t call, const CallEvent& event, const Outcome& outcome) {
  RequestTable& requests = TheLedger().requests;
  Request* request = requests.Find(outcome.request, event.start, sink.thread());
  if (!request) return 0;
  const Envelope none, &status = LacksStatus(*request) ? none : outcome.status;
  int64_t bytes = 0;
#pragma GCC unroll 2
  for (Posting*& posting : request->postings) {
    if (posting) bytes += CompleteMessage(sink, call, *std::exchange(posting, nullptr), status, outcome.ending);
  }
  if (const int64_t sequence = std::exchange(request->sequence, 0)) {
    AddCollective(sink, call, *request->communicator, request->collective, MessageFlag::kCompleted, sequence,
                  request->id);
  }
  if (!request->persistent || outcome.ending == Ending::kFailed) requests.Remove(outcome.request, *request);
  return bytes;
}

// For one that is freed before its status is known. Of sends, only MPICH's to the same rank can be cancelled.
bool CancellingSucceeds(const Posting& posting) {
  const Communicator& on = *posting.communicator;
  return posting.flags & MessageFlag::kReceive ||
         (library.family != Family::kOpenMpi && on.IndexOfPeer(posting.envelope.peer) == on.own_index());
}

// What it had posted goes on unseen.
void Free(Sink& sink, size_t call, Handle handle, Request& request) {
  Ledger& ledger = TheLedger();
  for (Posting* posting : request.postings) {
    if (!posting) continue;
    if (posting->cancelling && posting->blocks) {
      CompleteMessage(sink, call, *posting, {}, CancellingSucceeds(*posting) ? Ending::kCancelled : Ending::kDone);
      continue;
    }
    ledger.numbering.Abandon(sink, call, *posting);
    ledger.numbering.End(*posting);
  }
  ledger.requests.Remove(handle, request);
}

// Returns the bytes that count as this call's.
int64_t Start(Sink& sink, size_t call, const CallEvent& event, Request& request) {
  if (!request.persistent) return 0;
  if (!request.is_collective) return PostMessages(sink, call, event, request.communicator, request);
  PostCollective(sink, call, request);
  return request.collective_bytes;
}

void Describe(Sink& sink, size_t call, const Request& request) {
  for (const Posting* posting : request.postings) {
    if (posting) AddMessage(sink, call, *posting, MessageFlag::kPosted);
  }
  if (request.sequence) {
    AddCollective(sink, call, *request.communicator, request.collective, MessageFlag::kPosted, request.sequence,
                  request.id);
  }
}

}  // namespace

void FreeOldest(Sink& sink, Handle handle) {
  Free(sink, Ledger::NextCall(sink) - 1, handle, TheLedger().requests.Oldest(handle));
}

void CompletionEvent::Record(Sink& sink, std::string_view extra) const {
  const size_t call = Ledger::NextCall(sink);
  int64_t bytes = 0;
  ForEachIn<Outcome>(extra, [&](const Outcome& outcome) { bytes += Complete(sink, call, *this, outcome); });
  TheLedger().AddCall(sink, *this, bytes);
}

[[gnu::flatten]] void SingleCompletionEvent::Record(Sink& sink, std::string_view) const {
  TheLedger().AddCall(sink, *this, Complete(sink, Ledger::NextCall(sink), *this, outcome));
}

void MatchedReceiveEvent::Record(Sink& sink, std::string_view) const {
  Ledger& ledger = TheLedger();
  if (!request) {
    ledger.AddCall(sink, *this, Complete(sink, Ledger::NextCall(sink), *this, {message, {}, Ending::kDone}));
    return;
  }
  ledger.AddCall(sink, *this);
  Posting* posting = nullptr;
  if (Request* claimed = ledger.requests.Find(message, start, sink.thread())) {
    posting = claimed->postings[MessageFlag::kReceive];
    ledger.requests.Remove(message, *claimed);
  }
  ledger.AddRequest(sink, *this, request).postings[MessageFlag::kReceive] = posting;
}

void RequestChangeEvent::Record(Sink& sink, std::string_view extra) const {
  Ledger& ledger = TheLedger();
  const size_t call = Ledger::NextCall(sink);
  int64_t bytes = 0;
  ForEachIn<Handle>(extra, [&](Handle handle) {
    Request* request = ledger.requests.Find(handle, start, sink.thread());
    if (!request) return;
    if (function == kMPI_Request_free) {
      Free(sink, call, handle, *request);
    } else if (function == kMPI_Cancel) {
      for (Posting* posting : request->postings) {
        if (posting) ledger.numbering.Cancel(*posting);
      }
    } else {
      bytes += Start(sink, call, *this, *request);
    }
  });
  ledger.AddCall(sink, *this, bytes);
}

void AwaitedListEvent::Record(Sink& sink, std::string_view extra) const {
  auto& lists = TheLedger().awaited_lists;
  // Nothing says when a thread has gone.
  if (lists.size() > kMostAwaitedLists) lists = {};
  std::vector<Handle>& list = lists[sink.thread()];
  list.clear();
  ForEachIn<Handle>(extra, [&](Handle handle) {
    if (handle != library.request_null && list.size() < kMostDescribed) list.push_back(handle);
  });
}

void OpenWaitEvent::Describe(Sink& sink) const {
  DescribeAwaited(sink, TheLedger().AddOpenCall(sink, *this), sink.thread(), awaited);
}

void DescribeAwaited(Sink& sink, size_t call, int64_t thread, Handle awaited) {
  Ledger& ledger = TheLedger();
  const auto describe = [&](Handle handle) {
    // A handle that several requests share stands for operations that are already over.
    const Request* request = ledger.requests.Find(handle, ~Ticks{0}, thread);
    if (request && !request->newer) Describe(sink, call, *request);
  };
  if (awaited != kAwaitedList) return describe(awaited);
  if (const std::vector<Handle>* list = ledger.awaited_lists.Find(thread)) {
    for (const Handle handle : *list) describe(handle);
  }
}

}  // namespace rhpc::mpi
