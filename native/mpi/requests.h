// Waits and tests, as far as they are frequent. The rest is in requests.cc.
#pragma once
#include "mpi/calls.h"
#include "mpi/scratch.h"

namespace rhpc::mpi {

// Copies the handles, and tells the background thread if they are not the thread's last list.
const Handle* NoteAwaitedList(ThreadLog& log, Word requests, int count);

// Returns statuses of ours. `copied` tells that they are already filled in, and must not be passed.
Word StatusesForIgnored(Function function, Word requests, int count, bool& copied);

MPI_INLINE Outcome OutcomeOf(Handle request, Word status) {
  return {request, library.Received(status), library.WasCancelled(status) ? Ending::kCancelled : Ending::kDone};
}

// The library overwrites the handles of what it completes, so they are copied first.
MPI_INLINE void Completion::Begin(Origin origin, void* frame) {
  if (!Enter(origin, frame)) return;
  if (!requests || count < 0) count = 0;
  if ((count > 1 || statuses != kAbsent) && !HasScratchFor(count)) return Leave();
  NeedStatus(status);
  awaited_ = count > 1 ? kAwaitedList : count ? library.HandleAt(requests) : 0;
  list_ = count > 1 ? NoteAwaitedList(*log_, requests, count) : nullptr;
  if (statuses != kAbsent && statuses == library.status_ignore) {
    bool copied;
    const Word own = StatusesForIgnored(function_, requests, count, copied);
    statuses = copied ? statuses : own;
    copied_ = copied ? own : 0;
  }
  if (!Is(kPolls)) Show(OpenWaitEvent{Event(), awaited_});
}

MPI_INLINE void Completion::Finish(int returned) {
  if (Is(kPolls) && __builtin_expect(ErrorOf(returned) == 0, 1)) {
    const bool found_nothing = flag ? !*flag : done_count && *done_count == 0;
    if (__builtin_expect(found_nothing, 1)) return FinishFruitless(awaited_);
    // A test of null requests awaits nothing, and still folds.
    if (awaited_ == library.request_null || (index && *index < 0)) return FinishFruitless(0);
  }
  const int result = Stop(returned);
  if (result == 0 && count == 1 && status != kAbsent && status && !index && awaited_ != library.request_null) {
    return log_->Post(SingleCompletionEvent{Event(), OutcomeOf(awaited_, status)});
  }
  PostOutcomes(*this, result);
}

}  // namespace rhpc::mpi
