#include "process/limits.h"

#include <algorithm>

#include "base/json.h"
#include "process/files.h"
#include "process/settings.h"
#include "process/text.h"

namespace rhpc {
namespace {

std::string MountOfGroups() { return SysfsPath("fs/cgroup"); }

// The process's group and those above it. Version 2 has no `controller`. A container may see only the last of them.
std::vector<std::string> GroupFolders(const std::string& memberships, const std::string& controller) {
  std::string path;
  for (const std::string_view line : Split(memberships, '\n')) {
    const size_t first = line.find(':'), second = line.find(':', first + 1);
    if (second == line.npos) continue;
    const auto names = Split(line.substr(first + 1, second - first - 1), ',');
    if (controller.empty() ? names.empty() : std::count(names.begin(), names.end(), controller)) {
      path = line.substr(second + 1);
    }
  }
  const std::string mount = MountOfGroups() + (controller.empty() ? "" : "/") + controller;
  std::vector<std::string> folders;
  for (; path.size() > 1 && path[0] == '/'; path = FolderOf(path)) folders.push_back(mount + path);
  folders.push_back(mount);
  return folders;
}

std::optional<uint64_t> NodeBytes(const std::string& meminfo, std::string_view key) {
  const std::string_view field = FieldOf(meminfo, key);
  const auto kibibytes = ParseNumber(field.substr(0, field.find(' ')));
  return kibibytes ? std::optional(*kibibytes * 1024) : std::nullopt;
}

}  // namespace

// Where there is no limit, the files say `max`, -1 or a huge number.
Limits::Limits() : memory_bytes_(NodeBytes(ReadFile("/proc/meminfo"), "MemTotal").value_or(0)) {
  const auto take_memory = [&](const std::string& folder, bool is_version_2) {
    const auto bytes = ReadNumber(folder + (is_version_2 ? "/memory.max" : "/memory.limit_in_bytes"));
    // Of equal limits the outer one is reached first, since more processes count towards it.
    if (!bytes || *bytes > memory_bytes_) return;
    memory_bytes_ = *bytes, memory_folder_ = folder, is_version_2_ = is_version_2;
  };
  const auto take_quota = [&](std::optional<uint64_t> quota, std::optional<uint64_t> period) {
    if (!quota || !period || !*period) return;
    quota_millicores_ = std::min(quota_millicores_.value_or(UINT64_MAX), *quota * 1000 / *period);
  };
  const std::string memberships = ReadFile("/proc/self/cgroup");
  for (const std::string& folder : GroupFolders(memberships, "")) {
    take_memory(folder, true);
    const std::string line = ReadLine(folder + "/cpu.max");
    if (const auto words = Split(line, ' '); words.size() == 2)
      take_quota(ParseNumber(words[0]), ParseNumber(words[1]));
  }
  for (const std::string& folder : GroupFolders(memberships, "memory")) take_memory(folder, false);
  for (const std::string& folder : GroupFolders(memberships, "cpu")) {
    take_quota(ReadNumber(folder + "/cpu.cfs_quota_us"), ReadNumber(folder + "/cpu.cfs_period_us"));
  }
}

std::string Limits::Json() const {
  JsonObject json;
  if (memory_bytes_) json.Add("memory_bytes", memory_bytes_);
  if (!memory_folder_.empty()) json.Add("memory_group", memory_folder_.substr(MountOfGroups().size()) + "/");
  if (quota_millicores_) json.Add("millicores", *quota_millicores_);
  return json.json();
}

std::optional<uint64_t> Limits::ReadUsedBytes() const {
  if (memory_folder_.empty()) {
    const auto available = NodeBytes(ReadFile("/proc/meminfo"), "MemAvailable");
    return available ? std::optional(memory_bytes_ - std::min(memory_bytes_, *available)) : std::nullopt;
  }
  const std::string counts = ReadFile(memory_folder_ + "/memory.stat");
  const auto anonymous = ParseNumber(FieldOf(counts, is_version_2_ ? "anon" : "total_rss"));
  const auto shared = ParseNumber(FieldOf(counts, is_version_2_ ? "shmem" : "total_shmem"));
  return anonymous ? std::optional(*anonymous + shared.value_or(0)) : std::nullopt;
}

std::optional<uint64_t> Limits::ReadOomKills() const {
  return ParseNumber(FieldOf(ReadFile(is_version_2_ ? memory_folder_ + "/memory.events" : "/proc/vmstat"), "oom_kill"));
}

}  // namespace rhpc
