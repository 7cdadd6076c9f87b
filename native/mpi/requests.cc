#include "mpi/calls.h"
#include "mpi/ended_requests.h"
#include "mpi/scratch.h"

namespace rhpc::mpi {
namespace {

[[gnu::always_inline]] inline Outcome OutcomeOf(Handle request, Word status) {
  return {request, library.Received(status), library.WasCancelled(status) ? Ending::kCancelled : Ending::kDone};
}

}  // namespace

// The library overwrites the handles of what it completes, so they are copied first.
void Completion::Begin(Origin origin, void* frame) {
  if (!Enter(origin, frame)) return;
  if (!requests || count < 0) count = 0;
  NeedStatus(status);
  if (count > 1) {
    BeginWithList();
  } else {
    awaited_ = count ? library.HandleAt(requests) : 0;
    before_ = &awaited_;
  }
  if (statuses == library.status_ignore) {
    const Word own = reinterpret_cast<Word>(RoomFor(ThreadScratch().statuses, count + 1));
    (function_ == kMPI_Waitall && CopyStatusesIfAllEnded(requests, count, own) ? copied_ : statuses) = own;
  }
  if (!Is(kPolls)) Show(OpenWaitEvent{Event(), awaited_});
}

void Completion::BeginWithList() {
  Scratch& scratch = ThreadScratch();
  bool changed = scratch.awaited.size() != static_cast<size_t>(count);
  scratch.awaited.resize(count);
  for (int i = 0; i < count; i++) {
    const Handle handle = library.HandleAt(requests, i);
    changed |= handle != scratch.awaited[i];
    scratch.awaited[i] = handle;
  }
  awaited_ = kAwaitedList;
  before_ = scratch.awaited.data();
  if (changed) log_->Post(AwaitedListEvent{0, start_}, AsExtra(before_, count));
}

void Completion::Finish(int returned) {
  const int result = Stop(returned);
  if (copied_) statuses = copied_;
  if (result == 0 && flag && !*flag) return log_->Post(PollEvent{Event(), awaited_, kNobody, 0});
  if (result == 0 && count == 1 && status != kAbsent && status && !index && awaited_ != library.request_null) {
    return log_->Post(SingleCompletionEvent{Event(), OutcomeOf(awaited_, status)});
  }
  Outcome only;
  Outcome* outcomes = count > 1 ? RoomFor(ThreadScratch().outcomes, count) : &only;
  const size_t ended = CollectOutcomes(result, outcomes);
  if (ended == 0 && result == 0 && Is(kPolls)) {
    // A test of null requests awaits nothing, and still folds.
    return log_->Post(PollEvent{Event(), done_count && *done_count == 0 ? awaited_ : 0, kNobody, 0});
  }
  log_->Post(CompletionEvent{Event()}, AsExtra(outcomes, ended));
}

size_t Completion::CollectOutcomes(int result, Outcome* outcomes) const {
  const int error = result == 0 ? 0 : library.ErrorClass(result);
  const bool in_status = statuses != kAbsent && (error == library.error_in_status || (copied_ && error == 0));
  const Word first_status = statuses != kAbsent ? statuses : status;
  if (count == 0 || !first_status) return 0;
  size_t ended = 0;
  const auto add = [&](int request, int place) {
    if (request < 0 || request >= count || before_[request] == library.request_null) return;
    const Word its_status = first_status + place * library.status_bytes;
    const int its_error = in_status && library.ErrorIn(its_status) ? library.ErrorClass(library.ErrorIn(its_status))
                          : in_status                              ? 0
                                                                   : error;
    const bool failed = its_error != 0 && its_error != library.error_truncate;
    // After any other error, a request has only ended if its handle is gone.
    if (failed && library.HandleAt(requests, request) == before_[request]) return;
    outcomes[ended++] =
        failed ? Outcome{before_[request], {}, Ending::kFailed} : OutcomeOf(before_[request], its_status);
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
}

void RequestChange::Finish(int returned) {
  const int result = Stop(returned);
  if (result != 0 || count <= 0) return log_->Post(Event());
  if (count == 1) return log_->Post(RequestChangeEvent{Event()}, AsExtra(&first_, 1));
  Handle* started = RoomFor(ThreadScratch().started, count);
  for (int i = 0; i < count; i++) started[i] = library.HandleAt(requests, i);
  log_->Post(RequestChangeEvent{Event()}, AsExtra(started, count));
}

}  // namespace rhpc::mpi
