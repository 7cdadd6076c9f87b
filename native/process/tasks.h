// What /proc says of a process or a thread.
#pragma once
#include <bitset>
#include <cstdint>
#include <optional>
#include <string>

namespace rhpc {

struct TaskStatus {
  std::string name;
  char state = 0;  // 0 if it cannot be read
  int parent = 0;
  int threads = 0;
  uint64_t system_ns = 0;
  uint64_t io_wait_ns = 0;
  uint64_t started_boot_ns = 0;
};

TaskStatus ReadTaskStatus(const std::string& folder);

inline std::string ThreadFolder(int thread) { return "/proc/self/task/" + std::to_string(thread); }

int ThreadId();

// Of a thread of this process. Nothing once it has ended.
std::optional<int64_t> ThreadCpuNs(int thread);

// Lets the calling thread take a core from a busy one as soon as it wakes, from Linux 6.12. Its share stays the same.
void AskForShortTurns();

using CpuSet = std::bitset<8192>;

void AddAllowedCpus(int thread, CpuSet& cpus);

// As in `0-3,8`.
std::string ListOf(const CpuSet& cpus);

// Of the whole node.
int CpuCount();

}  // namespace rhpc
