#include "recorder/plain_step.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "process/files.h"
#include "process/tasks.h"
#include "recorder/destination.h"
#include "recorder/lifecycle.h"

namespace rhpc {
namespace {

// aggregator/read/plain-steps.ts reads it.
constexpr char kFileName[] = "/steps.rhpc.jsonl";
constexpr int kMostTasks = 256;

// 0 in a program that was not given the library, and another's in a forked child.
int loaded_in = 0;

[[gnu::constructor]] void NoteProcess() { loaded_in = getpid(); }

// Passing the limit raises a signal, which would change how the app ends.
bool MayWrite() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= 1 << 30;
}

std::string Describe(const Identity& identity, const Variables& variables, int exit_status) {
  const TaskStatus task = ReadTaskStatus("/proc/self");
  timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  const int64_t end_ms = now.tv_sec * int64_t{1000} + now.tv_nsec / 1'000'000;
  const int64_t lasted_ms = (BootNs() - std::min(task.started_boot_ns, Loaded().boot_ns)) / 1'000'000;
  JsonObject line;
  line.Add("job", identity.job).Add("run", identity.run).Add("launch", Setting("ROCPROF_HPC_WRAPPED"));
  line.Add("cluster", ValueOf(variables, "SLURM_CLUSTER_NAME")).Add("step", ValueOf(variables, "SLURM_STEP_ID"));
  line.Add("attempt", ValueOf(variables, "SLURM_RESTART_COUNT"));
  line.Add("program", task.name).Add("host", identity.host).Add("size", identity.size.value_or(1));
  return line.Add("start_ms", end_ms - lasted_ms).Add("end_ms", end_ms).Add("status", exit_status & 0xff).json();
}

void Note(int exit_status) {
  const bool replaced_front = Setting("ROCPROF_HPC_FRONT_PID") == std::to_string(loaded_in);
  if (!replaced_front && Setting("ROCPROF_HPC_WRAPPED").empty()) return;
  const Variables variables = CurrentVariables();
  if (JobOf(variables).empty() || !MayWrite()) return;
  const Identity identity = FindIdentity(variables);
  if (identity.rank >= kMostTasks || !identity.IsChosen()) return;
  if (!replaced_front && !IsLaunchersChild(identity, variables)) return;
  const std::string folder = FindDestination(identity, variables).job_folder;
  MakeFolders(folder);
  const Descriptor file = Opened(folder + kFileName, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK);
  const std::string line = Describe(identity, variables, exit_status) + '\n';
  syscall(SYS_write, file.number(), line.data(), line.size());
}

}  // namespace

void NotePlainStep(int exit_status) {
  if (getpid() != loaded_in || !IsIdle() || IsOn("ROCPROF_HPC_DISABLE")) return;
  try {
    Note(exit_status);
  } catch (const std::exception&) {
    // A row of a report is not worth a message in the job's log.
  }
}

}  // namespace rhpc
