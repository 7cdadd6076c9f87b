#include "delivery/private_folder.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <system_error>

#include "process/text.h"

namespace rhpc {
namespace {

constexpr int kMostLinks = 40;

[[noreturn]] void Refuse(const std::string& why) { throw std::system_error(EPERM, std::generic_category(), why); }

Descriptor OpenEntry(const Descriptor& parent, const std::string& name, IfAbsent if_absent) {
  const std::string path = Inside(parent, name);
  if (Descriptor entry(path, O_PATH | O_NOFOLLOW); entry) return entry;
  if (errno != ENOENT || if_absent == IfAbsent::kFail || (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)) Fail();
  return Opened(path, O_PATH | O_NOFOLLOW);
}

// In a container, root's files show under another id: that of `/`.
bool IsTrusted(uid_t owner) {
  return owner == geteuid() || owner == 0 || owner == StatusOf(Opened("/", O_PATH)).st_uid;
}

Descriptor Walk(Descriptor folder, const std::string& path, IfAbsent if_absent, int& links) {
  if (StartsWith(path, "/")) folder = Opened("/", O_PATH);
  for (const std::string_view step : Split(path, '/')) {
    if (step.empty()) continue;
    Descriptor entry = OpenEntry(folder, std::string(step), if_absent);
    const struct stat status = StatusOf(entry);
    if (!S_ISLNK(status.st_mode)) {
      folder = std::move(entry);
      continue;
    }
    if (!IsTrusted(status.st_uid)) Refuse(std::string(step) + " is another user's link");
    if (++links > kMostLinks) Fail(ELOOP);
    char target[PATH_MAX];
    const long length = syscall(SYS_readlinkat, entry.number(), "", target, sizeof target);
    if (length < 0) Fail();
    folder = Walk(std::move(folder), std::string(target, length), if_absent, links);
  }
  return folder;
}

}  // namespace

Descriptor OpenUsersFolder(const std::string& stage_dir, IfAbsent if_absent) {
  int links = 0;
  return OpenPrivateFolder(
      Walk(StartsWith(stage_dir, "/") ? Descriptor() : Opened(".", O_PATH), stage_dir, if_absent, links),
      "rocprof-hpc-" + std::to_string(geteuid()), if_absent);
}

Descriptor OpenPrivateFolder(const Descriptor& parent, const std::string& name, IfAbsent if_absent) {
  const Descriptor entry = OpenEntry(parent, name, if_absent);
  const struct stat status = StatusOf(entry);
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077)) {
    Refuse(name + " is not a private folder of this user");
  }
  return Opened(Inside(entry, "."), O_RDONLY | O_DIRECTORY);
}

std::string Inside(const Descriptor& folder, const std::string& name) {
  return "/proc/thread-self/fd/" + std::to_string(folder.number()) + "/" + name;
}

bool Lock(const Descriptor& file, int operation) {
  while (syscall(SYS_flock, file.number(), operation) != 0) {
    if (errno == EWOULDBLOCK) return false;
    if (errno != EINTR) Fail();
  }
  return true;
}

}  // namespace rhpc
