#include "process/identity.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "process/files.h"
#include "process/secrets.h"
#include "process/tasks.h"
#include "process/text.h"
#include "records.h"

namespace rhpc {
namespace {

using Names = std::array<std::string_view, 4>;

struct Launcher {
  std::string_view name, rank, marker;
  Names size, local_rank, run, daemons;
};

#include "launchers.inc"

constexpr size_t kMostAncestors = 16;

std::string_view FirstSet(const Variables& variables, const Names& names) {
  for (const std::string_view name : names) {
    if (const std::string_view value = ValueOf(variables, name); !value.empty()) return value;
  }
  return {};
}

std::optional<int> ParseRank(std::string_view text) {
  const auto number = ParseNumber(text);
  return number && *number <= kMaxRanks ? std::optional<int>(*number) : std::nullopt;
}

std::vector<Ancestor> FindAncestors() {
  std::vector<Ancestor> ancestors;
  for (int pid = getppid(); pid > 0 && ancestors.size() < kMostAncestors;) {
    const TaskStatus status = ReadTaskStatus("/proc/" + std::to_string(pid));
    ancestors.push_back({pid, status.name});
    pid = status.parent;
  }
  return ancestors;
}

bool HadRank(int pid, const Launcher& launcher, const Variables& variables) {
  const std::string inherited = '\0' + ReadFile("/proc/" + std::to_string(pid) + "/environ");
  const std::string entry = std::string(launcher.rank).append("=").append(ValueOf(variables, launcher.rank));
  return inherited.find('\0' + entry + '\0') != inherited.npos;
}

// Going up from the parent, the first launcher whose daemon we meet, or whose rank an ancestor did not have yet.
const Launcher* Innermost(const std::vector<const Launcher*>& launchers, const Variables& variables,
                          const std::vector<Ancestor>& ancestors) {
  if (launchers.size() == 1) return launchers[0];
  for (const Ancestor& ancestor : ancestors) {
    for (const Launcher* launcher : launchers) {
      const Names& daemons = launcher->daemons;
      if (!ancestor.name.empty() && std::count(daemons.begin(), daemons.end(), ancestor.name)) return launcher;
    }
    for (const Launcher* launcher : launchers) {
      if (!HadRank(ancestor.pid, *launcher, variables)) return launcher;
    }
  }
  return launchers[0];
}

std::string RunOf(const Launcher& launcher, const Variables& variables) {
  std::string run(ValueOf(variables, launcher.run[0]));
  if (run.empty() || run == "none") return "";
  for (size_t part = 1; part < launcher.run.size(); part++) {
    const std::string_view value = ValueOf(variables, launcher.run[part]);
    if (!value.empty()) run.append(".").append(value);
  }
  return run;
}

void AskLaunchers(const Variables& variables, Identity& identity) {
  std::vector<const Launcher*> present;
  for (const Launcher& launcher : kLaunchers) {
    if (ParseRank(ValueOf(variables, launcher.rank)) && variables.count(launcher.marker)) present.push_back(&launcher);
  }
  if (present.empty()) return;
  const Launcher& launcher = *Innermost(present, variables, identity.ancestors);
  identity.rank = *ParseRank(ValueOf(variables, launcher.rank));
  identity.rank_source = launcher.name;
  identity.size = ParseRank(FirstSet(variables, launcher.size));
  identity.local_rank = ParseRank(FirstSet(variables, launcher.local_rank));
  identity.run = RunOf(launcher, variables);
}

void AskNamedVariables(const Variables& variables, Identity& identity) {
  const auto rank = ParseRank(ValueOf(variables, Setting("ROCPROF_MPI_RANK_VAR")));
  if (!rank) return;
  identity.rank = *rank;
  identity.rank_source = "environment";
  identity.size = ParseRank(ValueOf(variables, Setting("ROCPROF_MPI_SIZE_VAR")));
}

std::optional<NumberList> ChosenRanks() {
  const std::string_view list = Setting("ROCPROF_HPC_RANKS");
  return NumberList::Parse(list.empty() ? Setting("ROCPROF_MPI_RANKS") : list);
}

}  // namespace

Identity FindIdentity(const Variables& variables) {
  Identity identity;
  utsname system{};
  uname(&system);
  identity.host = system.nodename;
  identity.pid = getpid();
  identity.job = JobOf(variables);
  const std::string command = MaskText(ReadFile("/proc/self/cmdline"));
  for (const std::string_view word : Split(command, '\0')) identity.command.emplace_back(word);
  identity.ancestors = FindAncestors();
  AskLaunchers(variables, identity);
  AskNamedVariables(variables, identity);
  return identity;
}

std::string_view JobOf(const Variables& variables) { return FirstSet(variables, kJobVariables); }

bool IsLaunchersChild(const Identity& identity, const Variables& variables) {
  if (identity.ancestors.empty()) return false;
  const Ancestor& parent = identity.ancestors[0];
  return std::any_of(std::begin(kLaunchers), std::end(kLaunchers), [&](const Launcher& launcher) {
    if (launcher.name != identity.rank_source) return false;
    return std::count(launcher.daemons.begin(), launcher.daemons.end(), parent.name) > 0 ||
           !HadRank(parent.pid, launcher, variables);
  });
}

bool Identity::IsChosen() const {
  const auto chosen = ChosenRanks();
  return !chosen || chosen->Contains(rank);
}

bool Identity::IsFirstChosen() const {
  const auto chosen = ChosenRanks();
  return static_cast<uint64_t>(rank) == (chosen ? chosen->Least() : 0);
}

uint64_t Identity::TraceCount() const {
  const auto chosen = ChosenRanks();
  return std::min<uint64_t>(size > 0 ? *size : CpuCount(), chosen ? chosen->Count() : UINT64_MAX);
}

void Identity::AddTo(JsonObject& info) const {
  info.Add("host", host).Add("pid", pid).Add("rank", rank).AddUnlessEmpty("rank_source", rank_source);
  if (size) info.Add("size", *size);
  if (local_rank) info.Add("local_rank", *local_rank);
  info.AddUnlessEmpty("job", job).AddUnlessEmpty("run", run).Add("command", JsonList::Of(command));
  info.Add("ancestors", JsonList(ancestors, [](const Ancestor& ancestor) {
             return JsonObject().Add("pid", ancestor.pid).Add("name", ancestor.name);
           }));
}

}  // namespace rhpc
