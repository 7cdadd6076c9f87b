#include "process/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "process/kept_files.h"
#include "process/rare_calls.h"
#include "process/text.h"

namespace rhpc {

Descriptor::Descriptor(const std::string& path, int flags)
    : number_(syscall(SYS_openat, AT_FDCWD, path.c_str(), flags | O_CLOEXEC, 0666)) {}

Descriptor::~Descriptor() {
  if (*this) syscall(SYS_close, number_);
}

void Fail(int error) { throw std::system_error(error, std::generic_category()); }

Descriptor Opened(const std::string& path, int flags) {
  Descriptor file(path, flags);
  if (!file) Fail();
  return file;
}

struct stat StatusOf(const Descriptor& file) {
  struct stat status {};
  if (syscall(SYS_fstat, file.number(), &status) != 0) Fail();
  return status;
}

std::string ReadExactly(const Descriptor& file, uint64_t offset, size_t bytes) {
  std::string text(bytes, '\0');
  for (size_t at = 0; at < bytes;) {
    const long got = syscall(SYS_pread64, file.number(), &text[at], bytes - at, offset + at);
    if (got == 0) Fail(EIO);
    if (got < 0 && errno != EINTR) Fail();
    at += std::max(got, 0L);
  }
  return text;
}

void WriteAt(const Descriptor& file, uint64_t offset, std::string_view bytes) {
  for (size_t at = 0; at < bytes.size();) {
    const long written = syscall(SYS_pwrite64, file.number(), &bytes[at], bytes.size() - at, offset + at);
    if (written < 0 && errno != EINTR) Fail();
    at += std::max(written, 0L);
  }
}

void MakeFolders(const std::string& folder) {
  if (mkdir(folder.c_str(), 0777) == 0 || errno == EEXIST) return;
  if (errno != ENOENT || FolderOf(folder) == folder) Fail();
  MakeFolders(FolderOf(folder));
  if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) Fail();
}

// These run on the app's threads too, so their buffers are not on the stack.
std::string ReadFile(const std::string& path, size_t most_bytes) {
  const Descriptor* kept = KeptFiles::Current() ? KeptFiles::Current()->Open(path) : nullptr;
  const Descriptor file = kept ? Descriptor() : Descriptor(path, O_RDONLY);
  std::string text;
  std::string buffer(4096, '\0');
  while ((kept || file) && text.size() < most_bytes) {
    const long got = kept ? syscall(SYS_pread64, kept->number(), buffer.data(), buffer.size(), text.size())
                          : syscall(SYS_read, file.number(), buffer.data(), buffer.size());
    if (got < 0 && kept) KeptFiles::Current()->Close(path);
    if (got <= 0) break;
    text.append(buffer, 0, got);
  }
  return text;
}

std::string ReadLine(const std::string& path) { return std::string(Trim(ReadFile(path))); }

std::optional<uint64_t> ReadNumber(const std::string& path) { return ParseNumber(ReadFile(path)); }

std::string ReadLink(const std::string& path) {
  std::string target(PATH_MAX, '\0');
  return target.substr(0, std::max<ssize_t>(0, readlink(path.c_str(), target.data(), target.size())));
}

std::vector<std::string> ListFolder(const std::string& path, size_t most) {
  const Descriptor folder(path, O_RDONLY | O_DIRECTORY);
  std::vector<std::string> names;
  std::string buffer(8192, '\0');
  for (long got; folder && names.size() < most &&
                 (got = syscall(SYS_getdents64, folder.number(), buffer.data(), buffer.size())) > 0;) {
    for (long at = 0; at < got && names.size() < most;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
      const char* name = &buffer[at] + offsetof(dirent64, d_name);
      if (name[0] != '.') names.emplace_back(name);
      at += entry->d_reclen;
    }
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<int> ListNumbered(const std::string& path, const std::string& prefix, size_t most) {
  std::vector<int> numbers;
  for (const std::string& name : ListFolder(path, most)) {
    if (!StartsWith(name, prefix)) continue;
    if (const auto number = ParseNumber(name.substr(prefix.size()))) numbers.push_back(*number);
  }
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

bool LeaveDescriptorTable() {
  // Containers allow close_range where they forbid unshare.
  constexpr long kUnshareFirst = 2;
  if (RareCall(kCloseRange, STDERR_FILENO + 1, ~0u, kUnshareFirst) != 0) {
    constexpr char kOwnDescriptors[] = "/proc/thread-self/fd";
    if (access(kOwnDescriptors, R_OK) != 0 || RareCall(SYS_unshare, CLONE_FILES) != 0) return false;
    for (const int number : ListNumbered(kOwnDescriptors)) {
      if (number > STDERR_FILENO) syscall(SYS_close, number);
    }
  }
  syscall(SYS_close, STDIN_FILENO);
  syscall(SYS_close, STDOUT_FILENO);
  return true;
}

}  // namespace rhpc
