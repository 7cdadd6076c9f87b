#include "recorder/watcher.h"

#include <algorithm>
#include <iterator>

#include "process/agents.h"
#include "process/environment.h"
#include "process/files.h"
#include "process/gauges.h"
#include "process/kept_files.h"
#include "process/node.h"
#include "process/node_gauges.h"
#include "process/tasks.h"
#include "recorder/lifecycle.h"
#include "recorder/own_threads.h"
#include "recorder/recorder.h"

namespace rhpc {
namespace {

std::atomic<void (*)()> watch{nullptr};

struct SampleEvent {
  Ticks start, end;

  void Record(Sink& sink, std::string_view rows) const {
    for (size_t at = 0; at < rows.size(); at += sizeof(SampleRow)) {
      SampleRow row;
      std::memcpy(&row, rows.data() + at, sizeof row);
      row.time = sink.FromTicks(end);
      sink.frame().Add(row);
    }
  }
};

void Post(const std::vector<SampleRow>& rows) {
  if (ThreadLog* log = rows.empty() ? nullptr : ThreadLog::Current()) {
    log->Post(SampleEvent{0, Now()}, {reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(SampleRow)});
  }
}

void DescribeNode(const Variables& variables, const NodeGauges& node) {
  SetInfo("cwd", JsonString(Loaded().folder));
  SetInfo("configuration", ConfigurationJson());
  SetInfo("environment", EnvironmentJson(variables));
  if (variables.count("SLURM_JOB_ID")) SetInfo("slurm", SlurmJson(variables));
  SetInfo("machine", MachineJson());
  SetInfo("networks", node.nics().json());
  SetInfo("limits", node.limits().Json());
}

// Where the launcher does not say, each rank may be its node's only one.
bool LeadsNode() {
  const Identity identity = CurrentIdentity();
  return identity.local_rank.value_or(0) == 0 || identity.IsFirstChosen();
}

// The main thread stays as a zombie when it leaves before the others.
bool OnlyOwnThreadsAreLeft() {
  const std::vector<int> own = OwnThreads();
  const TaskStatus status = ReadTaskStatus("/proc/self");
  return status.state == 'Z' && status.threads == static_cast<int>(own.size()) + 1 && own == OwnThreads();
}

}  // namespace

void SetWatch(void (*check)()) { watch = check; }

void Watcher::Start(const Variables& variables) {
  StartOwnThread(Posts::kEvents, Runs::kOwnCode, [this, variables] {
    const bool has_own_table = LeaveDescriptorTable();
    Guarded([&] { Run(variables, has_own_table); });
    ended_ = true;
    bell_.Ring();
  });
}

void Watcher::Run(const Variables& variables, bool has_own_table) {
  ProcessGauges process;
  Post(process.Read(OwnThreads(), OwnThreadsCpuNs()));
  NodeGauges node;
  DescribeNode(variables, node);
  FollowAffinity(process.busy_cpus());
  const Agents agents = ReadAgents();
  if (!agents.json.empty()) SetInfoUnlessSet("agents", agents.json);
  GpuGauges gpus(agents.gpus);
  Post(node.Read(LeadsNode(), false));
  std::optional<KeptFiles> files;
  if (has_own_table) files.emplace();
  for (bool told_gone = false;;) {
    const bool last = bell_.WaitUntil([this] { return finishing_.load(); }, kSecond);
    Post(process.Read(OwnThreads(), OwnThreadsCpuNs()));
    FollowAffinity(process.busy_cpus());
    if (const auto check = watch.load()) check();
    Post(node.Read(LeadsNode(), last));
    if (last) return;
    if (!told_gone && OnlyOwnThreadsAreLeft()) app_is_gone_ = told_gone = true;
    std::unique_lock guard(lock_);
    threads_ = process.threads_json();
    const std::set<int> gpus_used = gpus_used_;
    guard.unlock();
    if (!gpus_used.empty()) Post(gpus.Read(gpus_used));
    if (files) files->EndRound();
  }
}

// An app may pin itself at any time.
void Watcher::FollowAffinity(const CpuSet& busy) {
  const std::string cpus = AllowedCpus(), listed = ListOf(busy), busy_cpus = listed == cpus ? "" : listed;
  if (cpus == cpus_ && busy_cpus == busy_cpus_) return;
  cpus_ = cpus, busy_cpus_ = busy_cpus;
  SetInfo("affinity", AffinityJson(cpus, busy_cpus));
}

void Watcher::Finish(int64_t most_ns) {
  finishing_ = true;
  bell_.Ring();
  bell_.WaitUntil([this] { return ended_.load(); }, most_ns);
}

void Watcher::NoteGpusUsed(const Frame& frame) {
  const Table& kernels = frame.table(KernelRow::kTable);
  const uint64_t* agents = kernels.column(offsetof(KernelRow, agent) / sizeof(uint64_t));
  const std::lock_guard guard(lock_);
  std::unique_copy(agents, agents + kernels.rows(), std::inserter(gpus_used_, gpus_used_.end()));
}

std::string Watcher::threads() {
  const std::lock_guard guard(lock_);
  return threads_;
}

}  // namespace rhpc
