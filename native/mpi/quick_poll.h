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

template <typename Entry, unsigned kSymbol, typename State>
[[gnu::noinline]] int PollInFull(State& state, const void* site, void* frame) {
  typename Entry::Kind call;
  Entry::Fill(call, state.words, state.spare);
  call.Begin({site, kSymbol}, frame);
  const int result = Entry::PassOn(call.next(), call, state.words);
  if (call.entered()) call.Finish(result);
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

template <typename Entry, unsigned kSymbol, typename... Words>
MPI_INLINE int Poll(const void* site, void* frame, Words... words) {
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
    if (__builtin_expect(call.count != 1 || !call.requests, 0)) return PollInFull<Entry, kSymbol>(state, site, frame);
  }
  if (__builtin_expect(!log || thread.frame || thread.fortran_site, 0) ||
      __builtin_expect(!thread.polls.SkipSame(*log, site, kSymbol), 0)) {
    return PollInFull<Entry, kSymbol>(state, site, frame);
  }
  thread.Claim({site, kSymbol}, frame);
  call.NeedStatus(call.status);
  if constexpr (kHasRequests) state.awaited = library.HandleAt(call.requests);
  const int result = Entry::PassOn(next_definitions[kSymbol].load(std::memory_order_relaxed), call, arguments);
  if ((result | thread.handled_error) == 0 && !*call.flag && thread.polls.CountSame(*state.log)) {
    thread.frame = nullptr;
    return 0;
  }
  return FinishQuickPoll<Entry>(state, {thread.frame_return, kSymbol}, result);
}

}  // namespace rhpc::mpi
