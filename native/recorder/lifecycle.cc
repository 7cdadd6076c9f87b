#include "recorder/lifecycle.h"

#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <new>

#include "process/modules.h"
#include "process/text.h"
#include "recorder/flush_hooks.h"
#include "recorder/info.h"
#include "recorder/keep_errno.h"
#include "recorder/own_threads.h"
#include "recorder/pauses.h"
#include "recorder/session.h"
#include "recorder/signals.h"

namespace rhpc {
namespace {

enum class Phase { kIdle, kNotChosen, kRecording, kEnded };

std::atomic<Phase> phase{Phase::kIdle};
std::atomic<Session*> session{nullptr};
std::atomic<bool> awaiting_rank{false};
std::atomic<int> identity_version{0};
std::mutex start_lock, identity_lock;
Identity* identity = nullptr;
uint64_t restarted_at_ns = 0;

[[gnu::tls_model("initial-exec")]] __thread bool child_can_record = false;

template <typename Use>
auto WithIdentity(Use use) {
  const KeepErrno keep_errno;
  const std::lock_guard guard(identity_lock);
  // Until recording starts, the app may still set a launcher's variables itself.
  if (!identity) identity = new Identity;
  if (identity->pid == 0 || (phase == Phase::kIdle && identity->rank_source != "mpi")) {
    *identity = FindIdentity(CurrentVariables());
  }
  return use(*identity);
}

// Two installations can both be preloaded. The first records.
bool IsSecondCopy() {
  const auto here = reinterpret_cast<uintptr_t>(&IsSecondCopy);
  for (const Module& module : LoadedModules()) {
    if (here >= module.begin && here < module.end) return false;
    if (BaseName(module.path) == "librocprof-hpc.so") return true;
  }
  return false;
}

// A child that goes on to use MPI, ROCTx or a GPU gets a trace of its own. It inherits what the wrappers keep on the
// collector's side, so the fork waits until the collector is between two passes.
void BeforeFork() {
  Session* running = session;
  child_can_record = !running || running->HoldCollector();
  InfoLock().lock();
}

void AfterForkInParent() {
  InfoLock().unlock();
  if (Session* running = session) running->ReleaseCollector();
}

// With no other thread left.
void ForgetSession() {
  if (Session* old = session.exchange(nullptr)) old->intake().closed = true;
  restarted_at_ns = BootNs();
  ThreadLog::Detach();
  ForgetOwnThreadsInChild();
  ForgetFlushHooksInChild();
  ResetPausesInChild();
  KeepInfoInChild();
}

void AfterForkInChild() {
  InfoLock().unlock();
  new (&start_lock) std::mutex;
  new (&identity_lock) std::mutex;
  identity = nullptr;
  awaiting_rank = false;
  ForgetSession();
  if (phase == Phase::kRecording) phase = child_can_record ? Phase::kIdle : Phase::kEnded;
}

void Start() {
  const uint64_t began_ns = BootNs();
  if (IsOn("ROCPROF_HPC_DISABLE") || IsSecondCopy()) return StopRecording();
  if (!CurrentIdentity().IsChosen() && !awaiting_rank) {
    phase = Phase::kNotChosen;
    return;
  }
  [[maybe_unused]] static const int once = pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);
  session = new Session(OriginBootNs());
  phase = Phase::kRecording;
  StartPauses();
  WatchFatalSignals();
  session.load()->Start(began_ns);
}

}  // namespace

Intake* OpenIntake() {
  if (phase == Phase::kIdle) {
    const KeepErrno keep_errno;
    const std::lock_guard guard(start_lock);
    if (phase == Phase::kIdle) Guarded(Start);
  }
  return IsRecording() ? &session.load()->intake() : nullptr;
}

void ExpectRank() {
  awaiting_rank = true;
  Phase by_launcher = Phase::kNotChosen;
  phase.compare_exchange_strong(by_launcher, Phase::kIdle);
}

void SetRank(int rank, int size) {
  const KeepErrno keep_errno;
  const bool chosen = WithIdentity([&](Identity& known) {
    known.rank = rank;
    known.size = size;
    known.rank_source = "mpi";
    identity_version++;
    return known.IsChosen();
  });
  awaiting_rank = false;
  Session* running = OwnSession();
  if (running && chosen) running->AskForWrite();
  if (chosen) return;
  if (running) running->Discard();
  StopRecording();
}

int Rank() {
  return WithIdentity([](const Identity& known) { return known.rank; });
}

int Size() {
  return WithIdentity([](const Identity& known) { return known.size.value_or(0); });
}

void Flush() {
  if (Session* running = OwnSession()) running->Flush();
}

void NoteEnding(std::string_view how) {
  Session* running = OwnSession();
  if (!running) return;
  running->ending().Note(how);
  running->Flush();
}

Session* OwnSession() {
  Session* running = IsRecording() ? session.load() : nullptr;
  return running && running->pid() == getpid() ? running : nullptr;
}

bool IsIdle() { return phase == Phase::kIdle; }
bool IsRecording() { return phase == Phase::kRecording; }
bool HasEnded() { return phase == Phase::kEnded; }
bool IsAwaitingRank() { return awaiting_rank; }

Identity CurrentIdentity() {
  return WithIdentity([](const Identity& known) { return known; });
}

int IdentityVersion() { return identity_version; }

uint64_t OriginBootNs() { return restarted_at_ns ? restarted_at_ns : Loaded().boot_ns; }

bool SpeaksForJob() {
  return !restarted_at_ns && WithIdentity([](const Identity& known) { return known.IsFirstChosen(); });
}

void AllowNewTrace() {
  ForgetSession();
  phase = Phase::kIdle;
}

void StopRecording(std::string_view reason) {
  if (phase.exchange(Phase::kEnded) == Phase::kEnded) return;
  ThreadLog::Detach();
  if (Session* running = session) running->Stop();
  if (reason.empty()) return;
  try {
    Say(std::string("recording stops here and the program goes on: ").append(reason));
  } catch (const std::bad_alloc&) {
    // Without memory there is no way to say it.
  }
}

}  // namespace rhpc
