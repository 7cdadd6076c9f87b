#include "process/tasks.h"

#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "process/files.h"
#include "process/rare_calls.h"
#include "process/text.h"

namespace rhpc {

TaskStatus ReadTaskStatus(const std::string& folder) {
  const std::string line = ReadFile(folder + "/stat");
  const size_t open = line.find('('), close = line.rfind(") ");
  if (open == line.npos || close == line.npos) return {};
  const auto fields = Split(std::string_view(line).substr(close + 2), ' ');
  // By its number in proc(5), where the state is the third.
  const auto field = [&](size_t number) {
    return number - 3 < fields.size() ? ParseNumber(fields[number - 3]).value_or(0) : 0;
  };
  TaskStatus status;
  status.name = line.substr(open + 1, close - open - 1);
  status.state = line[close + 2];
  status.parent = field(4);
  status.threads = field(20);
  const uint64_t tick_ns = 1'000'000'000 / sysconf(_SC_CLK_TCK);
  status.system_ns = field(15) * tick_ns;
  status.started_boot_ns = field(22) * tick_ns;
  status.io_wait_ns = field(42) * tick_ns;
  return status;
}

int ThreadId() { return syscall(SYS_gettid); }

// As pthread_getcpuclockid makes the clock's id.
std::optional<int64_t> ThreadCpuNs(int thread) {
  timespec used;
  if (clock_gettime(~static_cast<unsigned>(thread) << 3 | 6, &used) != 0) return std::nullopt;
  return used.tv_sec * int64_t{1'000'000'000} + used.tv_nsec;
}

void AskForShortTurns() {
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t turn_ns, deadline_ns, period_ns;
  } settings{};
  if (RareCall(SYS_sched_getattr, 0, &settings, sizeof settings, 0) != 0 || settings.policy != SCHED_OTHER) return;
  settings.turn_ns = 100'000;
  RareCall(SYS_sched_setattr, 0, &settings, 0);
}

void AddAllowedCpus(int thread, CpuSet& cpus) {
  uint64_t words[CpuSet().size() / 64];
  const long bytes = syscall(SYS_sched_getaffinity, thread, sizeof words, words);
  for (long cpu = 0; cpu < 8 * bytes; cpu++) {
    if (words[cpu / 64] >> cpu % 64 & 1) cpus.set(cpu);
  }
}

std::string ListOf(const CpuSet& cpus) {
  std::string list;
  for (size_t cpu = 0, left = cpus.count(); left > 0; cpu++) {
    if (!cpus[cpu]) continue;
    list += (list.empty() ? "" : ",") + std::to_string(cpu);
    const size_t first = cpu;
    while (cpu + 1 < cpus.size() && cpus[cpu + 1]) cpu++;
    if (cpu > first) list += "-" + std::to_string(cpu);
    left -= cpu + 1 - first;
  }
  return list;
}

// Not by sysconf, which calls malloc, and in some versions counts only the caller's.
int CpuCount() {
  static const auto online = NumberList::Parse(ReadLine("/sys/devices/system/cpu/online"));
  return online ? online->Count() : 1;
}

}  // namespace rhpc
