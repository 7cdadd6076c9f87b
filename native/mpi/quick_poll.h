// The entry point of a frequent poll. It goes straight to the library if the thread's last timed poll was this very
// one, and is not yet due to be timed again. Programs make such polls by the hundred million, so all else is kept out
// of line, and starts over from the arguments.
//
// `Entry` is generated: it names the `Kind` of calls.h, and can Fill one from the arguments and PassOn the call.
#pragma once
#include "mpi/point_to_point.h"
#include "mpi/requests.h"

namespace rhpc::mpi {

template <size_t kWords>
struct QuickPoll {
  Word words[kWords];
  ThreadLog* log;
  Handle awaited;
  Status spare;
};

template <typename Entry, typename State>
[[gnu::noinline, gnu::cold]] int PollInFull(State& state, Origin origin, void* frame) {
  typename Entry::Kind call;
  Entry::Fill(call, state.words, state.spare);
  SharedBegin(call, origin, frame);
  const int result = Entry::PassOn(call.next(), call, state.words);
  if (call.entered()) SharedFinish(call, result);
  return result;
}

template <typename Entry, typename State>
[[gnu::noinline, gnu::cold]] int FinishQuickPoll(State& state, Origin origin, int result) {
  typename Entry::Kind call;
  Entry::Fill(call, state.words, state.spare);
  call.ResumeUntimed(origin, *state.log, call.status);
  if constexpr (std::is_same_v<typename Entry::Kind, Completion>) call.Await(state.awaited);
  SharedFinish(call, result);
  return result;
}

template <typename Entry, typename... Words>
MPI_INLINE int Poll(Origin origin, void* frame, Words... words) {
  constexpr bool kHasRequests = std::is_same_v<typename Entry::Kind, Completion>;
  const Word arguments[] = {words...};
  QuickPoll<sizeof...(words)> state;
  size_t stored = 0;
  ((state.words[stored++] = words), ...);
  typename Entry::Kind call;
  Entry::Fill(call, arguments, state.spare);
  ThreadLog* const log = state.log = ThreadLog::IfAttached();
  ThreadState& thread = thread_state;
  if constexpr (kHasRequests) {
    if (call.count != 1 || !call.requests) return PollInFull<Entry>(state, origin, frame);
  }
  if (!log || thread.frame || thread.fortran_site || !thread.polls.SkipSame(*log, origin.site, origin.symbol)) {
    return PollInFull<Entry>(state, origin, frame);
  }
  thread.Claim(origin, frame);
  call.NeedStatus(call.status);
  if constexpr (kHasRequests) state.awaited = library.HandleAt(call.requests);
  const int result = Entry::PassOn(next_definitions[origin.symbol].load(std::memory_order_relaxed), call, arguments);
  if ((result | thread.handled_error) == 0 && !*call.flag && thread.polls.CountSame(*state.log)) {
    thread.frame = nullptr;
    return 0;
  }
  return FinishQuickPoll<Entry>(state, {thread.frame_return, origin.symbol}, result);
}

}  // namespace rhpc::mpi
