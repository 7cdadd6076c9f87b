#include "recorder/plain_step.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "process/files.h"
#include "process/tasks.h"
#include "recorder/bell.h"
#include "recorder/destination.h"
#include "recorder/keep_errno.h"
#include "recorder/lifecycle.h"
#include "recorder/session.h"

// The C library's `clone`, by the name that no sanitizer takes for a fork.
extern "C" int __clone(int (*run)(void*), void* stack, int flags, void* given, ...);

namespace rhpc {
namespace {

// aggregator/read/plain-steps.ts reads it.
constexpr char kFileName[] = "/steps.rhpc.jsonl";
constexpr int kMostTasks = 256;

struct Step {
  int pid;
  std::string folder;
  JsonObject line;
  uint64_t started_boot_ns;
  int exit_status = 0;
  std::atomic<bool> is_ending{false}, is_noted{false};
  Bell noted{};
};

// Null in a process that is no step.
Step* step = nullptr;

Step* FindStep() {
  const bool replaced_front = Setting("ROCPROF_HPC_FRONT_PID") == std::to_string(getpid());
  if ((!replaced_front && Setting("ROCPROF_HPC_WRAPPED").empty()) || IsOn("ROCPROF_HPC_DISABLE")) return nullptr;
  const Variables variables = CurrentVariables();
  if (JobOf(variables).empty()) return nullptr;
  const Identity identity = FindIdentity(variables);
  if (identity.rank >= kMostTasks || !identity.IsChosen()) return nullptr;
  if (!replaced_front && !IsLaunchersChild(identity, variables)) return nullptr;
  const TaskStatus task = ReadTaskStatus("/proc/self");
  JsonObject line;
  line.Add("job", identity.job).Add("run", identity.run).Add("launch", Setting("ROCPROF_HPC_WRAPPED"));
  line.Add("cluster", ValueOf(variables, "SLURM_CLUSTER_NAME")).Add("step", ValueOf(variables, "SLURM_STEP_ID"));
  line.Add("attempt", ValueOf(variables, "SLURM_RESTART_COUNT"));
  line.Add("program", task.name).Add("host", identity.host).Add("size", identity.size.value_or(1));
  return new Step{getpid(), FindJobFolder(identity, variables), line, std::min(task.started_boot_ns, Loaded().boot_ns)};
}

// By its exit, a program may have given up the memory of its environment, or shut itself into a sandbox.
[[gnu::constructor]] void FindStepAtLoad() {
  const KeepErrno keep_errno;
  try {
    step = FindStep();
  } catch (const std::exception&) {
    // A row of a report is not worth a message in the job's log.
  }
}

// The limit would cut the line short.
bool MayWrite() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= 1 << 30;
}

void Append() {
  timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  const int64_t end_ms = now.tv_sec * int64_t{1000} + now.tv_nsec / kMillisecond;
  const int64_t lasted_ms = (BootNs() - step->started_boot_ns) / kMillisecond;
  step->line.Add("start_ms", end_ms - lasted_ms).Add("end_ms", end_ms).Add("status", step->exit_status & 0xff);
  const std::string line = step->line.json() + '\n';
  MakeFolders(step->folder);
  const Descriptor file = Opened(step->folder + kFileName, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK);
  syscall(SYS_write, file.number(), line.data(), line.size());
}

int AppendAndRing(void*) {
  try {
    Append();
  } catch (const std::exception&) {
    // As at the start.
  }
  step->is_noted = true;
  step->noted.Ring();
  return 0;
}

// A signal handler may exit, so this thread is not the C library's. It borrows the caller's thread-local data.
bool StartAppending() {
  constexpr int kAsThread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
  alignas(16) static char stack[128 << 10];
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const bool started = __clone(AppendAndRing, std::end(stack), kAsThread, nullptr) > 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started;
}

}  // namespace

// A file server that is stuck holds the exit up no longer than it would for a trace.
void NotePlainStep(int exit_status) {
  if (!step || getpid() != step->pid || !IsIdle() || step->is_ending.exchange(true)) return;
  step->exit_status = exit_status;
  if (MayWrite() && StartAppending()) step->noted.WaitUntil([] { return step->is_noted.load(); }, kAtExit.writing_ns);
}

}  // namespace rhpc
