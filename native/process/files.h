// Files, through bare system calls. The recorder's threads have descriptor tables of their own, so their numbers
// must not reach tools that wrap the C library and keep one table for the process, as Darshan and sanitizers do.
#pragma once
#include <sys/stat.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rhpc {

class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const std::string& path, int flags);
  Descriptor(Descriptor&& other) noexcept { *this = std::move(other); }
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  static Descriptor Adopt(int number) {
    Descriptor adopted;
    adopted.number_ = number;
    return adopted;
  }

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }

  // Forgets the number without closing it.
  void Abandon() { number_ = -1; }

 private:
  int number_ = -1;
};

inline constexpr char kTraceEnding[] = ".rhpc.zst";

// These throw std::system_error.
[[noreturn]] void Fail(int error = errno);
Descriptor Opened(const std::string& path, int flags);
struct stat StatusOf(const Descriptor& file);
std::string ReadExactly(const Descriptor& file, uint64_t offset, size_t bytes);
void WriteAt(const Descriptor& file, uint64_t offset, std::string_view bytes);
void MakeFolders(const std::string& folder);

inline std::string FolderOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

// Empty if it cannot be read.
std::string ReadFile(const std::string& path, size_t most_bytes = 1 << 20);
std::string ReadLine(const std::string& path);
std::optional<uint64_t> ReadNumber(const std::string& path);
std::string ReadLink(const std::string& path);

// Sorted, and without names that start with a dot. It takes the first `most` that the folder gives.
std::vector<std::string> ListFolder(const std::string& path, size_t most = SIZE_MAX);

// The numbers that follow `prefix` in the folder's names, rising.
std::vector<int> ListNumbered(const std::string& path, const std::string& prefix = "", size_t most = SIZE_MAX);

// Gives the calling thread a descriptor table that holds only standard error. The app can then close, count or reuse
// descriptors without meeting ours. False where the kernel refuses, and the table stays shared.
bool LeaveDescriptorTable();

}  // namespace rhpc
