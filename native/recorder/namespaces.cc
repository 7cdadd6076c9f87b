// The kernel lets only a process with one thread enter a user, mount or time namespace. Where the app has one, and ours
// are in its way, the trace ends and our threads with it. The next event starts another, as after an exec.
#include <sched.h>

#include <cerrno>

#include "process/tasks.h"
#include "recorder/keep_errno.h"
#include "recorder/lifecycle.h"
#include "recorder/next_symbol.h"
#include "recorder/own_threads.h"
#include "recorder/session.h"

namespace rhpc {
namespace {

constexpr int kNeedOneThread = CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM;
constexpr int kMostWaitSteps = 5000;

NextSymbol<int(int)> next_unshare("unshare");
NextSymbol<int(int, int)> next_setns("setns");

[[gnu::constructor]] void FindNextSymbols() { next_unshare.get(), next_setns.get(); }

int ThreadCount() { return ReadTaskStatus("/proc/self").threads; }

bool EndOwnThreads() {
  const KeepErrno keep_errno;
  Session* session = OwnSession();
  bool ended = false;
  Guarded([&] {
    if (!session || ThreadCount() != OwnThreadCount() + 1) return;
    session->ending().Note("namespace");
    session->Finish(kAtExit);
    for (int step = 0; step < kMostWaitSteps && !(ended = ThreadCount() == 1); step++) Sleep(kMillisecond);
    if (ended) AllowNewTrace();
  });
  return ended;
}

template <typename Call>
int AloneIfNeeded(Call call) {
  const int result = call();
  return result != 0 && (errno == EINVAL || errno == EUSERS) && EndOwnThreads() ? call() : result;
}

}  // namespace
}  // namespace rhpc

RHPC_STANDS_IN int unshare(int flags) noexcept {
  const auto call = [&] { return rhpc::next_unshare.get()(flags); };
  return flags & rhpc::kNeedOneThread ? rhpc::AloneIfNeeded(call) : call();
}

RHPC_STANDS_IN int setns(int descriptor, int type) noexcept {
  return rhpc::AloneIfNeeded([&] { return rhpc::next_setns.get()(descriptor, type); });
}
