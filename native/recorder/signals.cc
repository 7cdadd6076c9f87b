#include "recorder/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "recorder/keep_errno.h"
#include "recorder/lifecycle.h"
#include "recorder/next_symbol.h"
#include "recorder/session.h"
#include "recorder/signals_stack.h"

namespace rhpc {
namespace {

using Action = struct sigaction;
using SetHandler = sighandler_t(int, sighandler_t);

NextSymbol<int(int, const Action*, Action*)> next_sigaction("sigaction");
NextSymbol<SetHandler> next_signal("signal"), next_sysv_signal("__sysv_signal");

// Slurm's KILL follows its TERM after 30 s.
constexpr Patience kWhenDying{kSecond, 25 * kSecond};

// Open MPI's mpirun sends TERM to all ranks, and KILL as soon as the first has died. The quickest waits for the rest.
constexpr int64_t kLingerNs = 200 * kMillisecond;
std::atomic<bool> lingers{false};

bool watching = false;
std::atomic<int> dying_process{0};
Action apps_fault_action;

// Null unless it ends a process by default.
const char* NameOf(int number) {
  switch (number) {
#define RHPC_NAME(name) \
  case name:            \
    return #name
    RHPC_NAME(SIGHUP);
    RHPC_NAME(SIGINT);
    RHPC_NAME(SIGQUIT);
    RHPC_NAME(SIGILL);
    RHPC_NAME(SIGTRAP);
    RHPC_NAME(SIGABRT);
    RHPC_NAME(SIGBUS);
    RHPC_NAME(SIGFPE);
    RHPC_NAME(SIGUSR1);
    RHPC_NAME(SIGSEGV);
    RHPC_NAME(SIGUSR2);
    RHPC_NAME(SIGPIPE);
    RHPC_NAME(SIGALRM);
    RHPC_NAME(SIGTERM);
    RHPC_NAME(SIGXCPU);
    RHPC_NAME(SIGXFSZ);
    RHPC_NAME(SIGSYS);
#undef RHPC_NAME
  }
  return nullptr;
}

// It is delivered as the handler returns, so a core dump or another handler sees the app's own place.
void SendAgain(int number, siginfo_t* details) {
  if (syscall(SYS_rt_tgsigqueueinfo, getpid(), ThreadId(), number, details) != 0) {
    syscall(SYS_tgkill, getpid(), ThreadId(), number);
  }
}

void OnFatalSignal(int number, siginfo_t* details, void* context) {
  if (Session* session = OwnSession()) {
    dying_process = session->pid();
    const uint64_t arrival_ns = BootNs();
    session->ending().Note(number == SIGSEGV && IsOutOfStack(context) ? "SIGSEGV (stack overflow)" : NameOf(number));
    session->Finish(kWhenDying);
    if (number == SIGTERM && lingers) Sleep(arrival_ns + kLingerNs - BootNs());
  }
  // Past every wrapper.
  const uint64_t default_action[4] = {};
  syscall(SYS_rt_sigaction, number, default_action, nullptr, _NSIG / 8);
  SendAgain(number, details);
}

// With no stack for the app's handler, the kernel would have ended the process. Any other fault is the app's, as are
// all after it.
void OnFault(int number, siginfo_t* details, void* context) {
  if (IsOutOfStack(context)) return OnFatalSignal(number, details, context);
  const KeepErrno keep_errno;
  next_sigaction.get()(number, &apps_fault_action, nullptr);
  SendAgain(number, details);
}

// What the app set, where the kernel has one of our handlers in its place.
RHPC_UNCHECKED const Action* HiddenBehind(sighandler_t handler) {
  static constexpr Action kDefault{};
  const void* const address = reinterpret_cast<void*>(handler);
  if (address == reinterpret_cast<void*>(OnFatalSignal)) return &kDefault;
  return address == reinterpret_cast<void*>(OnFault) ? &apps_fault_action : nullptr;
}

bool IsBlindToOverflow(int number, const Action& action) {
  return number == SIGSEGV && action.sa_handler != SIG_IGN && !(action.sa_flags & SA_ONSTACK);
}

void StandIn(int number) {
  const KeepErrno keep_errno;
  Action apps, replaced, ours{};
  if (!NameOf(number) || next_sigaction.get()(number, nullptr, &apps) != 0) return;
  if (apps.sa_handler == SIG_DFL) {
    ours.sa_sigaction = OnFatalSignal;
  } else if (IsBlindToOverflow(number, apps)) {
    apps_fault_action = apps;
    ours.sa_sigaction = OnFault;
  } else {
    return;
  }
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | (apps.sa_flags & SA_RESTART);
  sigfillset(&ours.sa_mask);
  next_sigaction.get()(number, &ours, &replaced);
  // Another thread was quicker.
  if (replaced.sa_handler != apps.sa_handler) next_sigaction.get()(number, &replaced, nullptr);
}

RHPC_UNCHECKED void AfterChange(int number) {
  if (__atomic_load_n(&watching, __ATOMIC_RELAXED)) StandIn(number);
}

RHPC_UNCHECKED sighandler_t ChangeHandler(NextSymbol<SetHandler>& next, int number, sighandler_t handler) {
  sighandler_t before = next.get()(number, handler);
  if (const Action* hidden = HiddenBehind(before)) before = hidden->sa_handler;
  AfterChange(number);
  return before;
}

[[gnu::constructor]] void FindNextSymbols() {
  next_sigaction.get();
  next_signal.get();
  next_sysv_signal.get();
}

}  // namespace

void WatchFatalSignals() {
  // The first process of a container ignores signals that it has no handler for.
  if (getpid() == 1) return;
  lingers = getenv("OMPI_COMM_WORLD_RANK") != nullptr;
  ProvideSignalStack();
  __atomic_store_n(&watching, true, __ATOMIC_RELAXED);
  for (int number = 1; number < SIGRTMIN; number++) StandIn(number);
}

void YieldToFatalSignal() {
  if (dying_process == getpid()) Sleep(2 * kWhenDying.writing_ns + kWhenDying.delivering_ns);
}

}  // namespace rhpc

RHPC_STANDS_IN int sigaction(int number, const struct sigaction* action, struct sigaction* before) noexcept {
  const int result = rhpc::next_sigaction.get()(number, action, before);
  if (result != 0) return result;
  if (const struct sigaction* hidden = before ? rhpc::HiddenBehind(before->sa_handler) : nullptr) *before = *hidden;
  if (action) rhpc::AfterChange(number);
  return 0;
}

RHPC_STANDS_IN sighandler_t signal(int number, sighandler_t handler) noexcept {
  return rhpc::ChangeHandler(rhpc::next_signal, number, handler);
}

// What `signal` is in strict ISO C.
RHPC_STANDS_IN sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return rhpc::ChangeHandler(rhpc::next_sysv_signal, number, handler);
}
