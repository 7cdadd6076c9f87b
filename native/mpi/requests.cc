#include "mpi/requests.h"

#include "mpi/ended_requests.h"
#include "mpi/pending_requests.h"

namespace rhpc::mpi {

const Handle* NoteAwaitedList(ThreadLog& log, Word requests, int count) {
  std::vector<Handle>& awaited = ThreadScratch().awaited;
  bool changed = awaited.size() != static_cast<size_t>(count);
  awaited.resize(count);
  for (int i = 0; i < count; i++) {
    const Handle handle = library.HandleAt(requests, i);
    changed |= handle != awaited[i];
    awaited[i] = handle;
  }
  if (changed) log.Post(AwaitedListEvent{0, Now()}, AsExtra(awaited.data(), count));
  return awaited.data();
}

Word StatusesForIgnored(Function function, Word requests, int count, bool& copied) {
  const Word own = reinterpret_cast<Word>(ThreadScratch().statuses.data());
  copied = function == kMPI_Waitall && CopyStatusesIfAllEnded(requests, count, own);
  return own;
}

void Completion::PostOutcomes(Completion call, int result) {
  if (result != 0 && call.function_ == kMPI_Waitall &&
      call.statuses == reinterpret_cast<Word>(ThreadScratch().statuses.data()) &&
      library.ErrorClass(result) == library.error_in_status) {
    FreePendingRequests(call.requests, call.count);
  }
  if (call.copied_) call.statuses = call.copied_;
  Outcome only;
  Outcome* outcomes = call.count > 1 ? ThreadScratch().outcomes.data() : &only;
  const size_t ended = call.CollectOutcomes(result, outcomes);
  if (ended == 0 && result == 0 && call.Is(kPolls)) return call.log_->Post(PollEvent{call.Event(), 0, kNobody, 0});
  call.log_->Post(CompletionEvent{call.Event()}, AsExtra(outcomes, ended));
}

size_t Completion::CollectOutcomes(int result, Outcome* outcomes) const {
  const int error = result == 0 ? 0 : library.ErrorClass(result);
  const bool in_status = statuses != kAbsent && (error == library.error_in_status || (copied_ && error == 0));
  const Word first_status = statuses != kAbsent ? statuses : status;
  if (count == 0 || !first_status) return 0;
  const Handle* const before = list_ ? list_ : &awaited_;
  size_t ended = 0;
  const auto add = [&](int request, int place) {
    if (request < 0 || request >= count || before[request] == library.request_null) return;
    const Word its_status = first_status + place * library.status_bytes;
    const int its_error = in_status && library.ErrorIn(its_status) ? library.ErrorClass(library.ErrorIn(its_status))
                          : in_status                              ? 0
                                                                   : error;
    const bool failed = its_error != 0 && its_error != library.error_truncate;
    // After any other error, a request has only ended if its handle is gone.
    if (failed && library.HandleAt(requests, request) == before[request]) return;
    outcomes[ended++] = failed ? Outcome{before[request], {}, Ending::kFailed} : OutcomeOf(before[request], its_status);
  };
  if (error != 0 && error != library.error_truncate && !in_status) {
    for (int i = 0; i < count; i++) add(i, 0);
  } else if (index) {
    add(*index, 0);
  } else if (done_count) {
    for (int i = 0; i < *done_count && i < count; i++) add(indices[i], i);
  } else {
    for (int i = 0; i < count; i++) add(i, i);
  }
  return ended;
}

void RequestChange::Begin(Origin origin, void* frame) {
  if (!Enter(origin, frame)) return;
  first_ = requests && count > 0 ? library.HandleAt(requests) : 0;
  if (function_ == kMPI_Request_free) ForgetPersistent(first_);
}

void RequestChange::Finish(int returned) {
  const int result = Stop(returned);
  if (result != 0 || count <= 0) return log_->Post(Event());
  if (count == 1) return log_->Post(RequestChangeEvent{Event()}, AsExtra(&first_, 1));
  if (!HasScratchFor(count)) return;
  Handle* started = ThreadScratch().started.data();
  for (int i = 0; i < count; i++) started[i] = library.HandleAt(requests, i);
  log_->Post(RequestChangeEvent{Event()}, AsExtra(started, count));
}

}  // namespace rhpc::mpi
