#include "sampling/file_use.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "process/secrets.h"
#include "process/tasks.h"
#include "process/text.h"
#include "recorder/bell.h"
#include "recorder/info.h"
#include "recorder/pauses.h"
#include "stacks/memory.h"

namespace rhpc {
namespace {

// No file system needs more of the CPU than this. Beyond it, the kernel did something else, such as page faults.
constexpr int64_t kMostRequestNs = 20'000, kMostNsPerByte = 4;

// Searches take one part in so many of the time, and may run so far ahead of that.
constexpr int64_t kTimeOverSearches = 5000, kSearchesAheadNs = 6 * kSecond;

// A file that is open only for moments is not found each time.
constexpr int kTrustedSearches = 8;

// A thread that shares its core often loses it as it closes a file, and is then found with none open. So a search that
// misses the file or the call of large reads is made again at once, for so long in all.
constexpr int64_t kMostMissedNs = 5 * kMillisecond;

// A log's position moves by less, while a pipe or a socket takes the time.
constexpr int64_t kTellingBytes = 64 << 10;

constexpr int64_t kUpdateNs = kSecond / 2;
constexpr int kMostDescriptors = 1024;
constexpr size_t kMostFiles = 256, kMostPublished = 3;

constexpr char kSharedMemory[] = "/dev/shm/";

enum class Target { kStream, kDescriptor, kFirstPath, kSecondPath, kUnknown };

std::optional<std::pair<FileUse::Operation, Target>> Classify(long number) {
  const auto is = [number](auto... numbers) { return ((number == numbers) || ...); };
  if (is(SYS_read, SYS_readv)) return {{FileUse::kRead, Target::kStream}};
  if (is(SYS_write, SYS_writev, SYS_sendfile)) return {{FileUse::kWrite, Target::kStream}};
  if (is(SYS_pread64, SYS_preadv)) return {{FileUse::kRead, Target::kDescriptor}};
  if (is(SYS_pwrite64, SYS_pwritev, SYS_fallocate)) return {{FileUse::kWrite, Target::kDescriptor}};
  if (is(SYS_fsync, SYS_fdatasync, SYS_sync_file_range, SYS_syncfs)) return {{FileUse::kSync, Target::kDescriptor}};
  if (is(SYS_sync, SYS_msync)) return {{FileUse::kSync, Target::kUnknown}};
  if (is(SYS_ftruncate, SYS_fstat, SYS_getdents64)) return {{FileUse::kOther, Target::kDescriptor}};
  if (is(SYS_openat, SYS_newfstatat, SYS_unlinkat, SYS_mkdirat)) return {{FileUse::kOther, Target::kSecondPath}};
#if defined(__x86_64__)
  if (is(SYS_open, SYS_creat, SYS_stat, SYS_lstat, SYS_access, SYS_unlink, SYS_mkdir, SYS_rename))
    return {{FileUse::kOther, Target::kFirstPath}};
#endif
  if (is(SYS_close)) return {{FileUse::kOther, Target::kUnknown}};
  return std::nullopt;
}

bool IsSystemPath(std::string_view path) {
  const auto is_in = [path](auto... folders) { return (StartsWith(path, folders) || ...); };
  return is_in("/proc/", "/sys/", "/dev/", "/memfd:", "/dmabuf:") && !is_in(kSharedMemory);
}

std::string TextAt(uintptr_t address) {
  char text[PATH_MAX];
  return {text, strnlen(text, ReadMemory(address, text, sizeof text))};
}

int64_t NumberIn(std::string_view lines, std::string_view key) { return ParseNumber(FieldOf(lines, key)).value_or(0); }

}  // namespace

FileUse::FileUse(int thread)
    : folder_(ThreadFolder(thread)),
      counters_file_(folder_ + "/io", O_RDONLY),
      at_update_(ReadCounters()),
      at_claim_(at_update_) {
  Publish();
}

// Sockets, pipes and eventfds have no path.
std::optional<std::string> FileUse::FileOf(uintptr_t descriptor) const {
  std::string path = ReadLink(folder_ + "/fd/" + std::to_string(static_cast<int>(descriptor)));
  if (!StartsWith(path, "/") || IsSystemPath(path)) return std::nullopt;
  constexpr std::string_view kDeleted = " (deleted)";
  if (EndsWith(path, kDeleted)) path.resize(path.size() - kDeleted.size());
  return path;
}

std::string FileUse::StateOf(uintptr_t descriptor) const {
  return ReadFile(folder_ + "/fdinfo/" + std::to_string(static_cast<int>(descriptor)), 256);
}

// As it is on a named pipe, and seldom on a disk or a file server.
bool FileUse::IsInterruptible() const { return ReadTaskStatus(folder_).state != 'D'; }

std::optional<FileUse::Access> FileUse::AccessIn(long number, uintptr_t first, uintptr_t second) {
  const auto kind = Classify(number);
  if (!kind) return std::nullopt;
  const auto [operation, target] = *kind;
  if (target == Target::kStream || target == Target::kDescriptor) {
    const auto [known, is_new] = blocked_on_.try_emplace(first);
    std::optional<std::string>& path = known->second;
    if (is_new) path = FileOf(first);
    // A named pipe has no position.
    if (is_new && path && target == Target::kStream && NumberIn(StateOf(first), "pos") == 0 && IsInterruptible())
      path.reset();
    return path ? std::optional(Access{operation, *path}) : std::nullopt;
  }
  const std::string path = target == Target::kUnknown ? "" : TextAt(target == Target::kFirstPath ? first : second);
  if (IsSystemPath(path) || (operation == kOther && IsInterruptible())) return std::nullopt;
  return Access{operation, path};
}

FileUse::Counters FileUse::Counters::Since(const Counters& before) const {
  const auto less = [](const auto& a, const auto& b) { return std::array{a[0] - b[0], a[1] - b[1]}; };
  return {less(requests, before.requests), less(bytes, before.bytes), dirtied_bytes - before.dirtied_bytes};
}

FileUse::Counters FileUse::ReadCounters() const {
  char buffer[256];
  const std::string_view lines(buffer,
                               std::max(0L, syscall(SYS_pread64, counters_file_.number(), buffer, sizeof buffer, 0)));
  return {{NumberIn(lines, "syscr"), NumberIn(lines, "syscw")},
          {NumberIn(lines, "rchar"), NumberIn(lines, "wchar")},
          NumberIn(lines, "write_bytes")};
}

int64_t FileUse::Claim(int64_t kernel_ns, IoCall seen, int64_t now_ns, const std::function<IoCall()>& find_call) {
  const Counters now = ReadCounters();
  Counters step = now.Since(std::exchange(at_claim_, now));
  // A request is counted when it ends, but the pages that it dirties are at once.
  const bool has_dirtied = step.dirtied_bytes > step.bytes[kWrite] / 4;
  step.bytes[kWrite] = std::max(step.bytes[kWrite], step.dirtied_bytes);
  const auto most_ns = [&](Operation of) {
    return step.requests[of] * kMostRequestNs + step.bytes[of] * kMostNsPerByte;
  };
  const Operation direction = most_ns(kRead) > most_ns(kWrite) ? kRead : kWrite;

  // Waiting for a disk takes some running too, which no counter shows.
  const int64_t waited_ns = std::exchange(waited_ns_, 0);
  // The time of a long request is made up for in the next.
  credit_ns_ = std::min(credit_ns_ + most_ns(direction) + waited_ns / 2, kernel_ns + unexplained_ns_);
  const int64_t claimed_ns = seen == IoCall::kOnFile ? kernel_ns : std::min(kernel_ns, credit_ns_);
  if (claimed_ns < kernel_ns / 2) {
    unexplained_ns_ = std::min(unexplained_ns_ + kernel_ns, kSecond);
    return 0;
  }
  credit_ns_ = std::max<int64_t>(0, credit_ns_ - claimed_ns);
  unexplained_ns_ = 0;
  if (most_ns(direction) >= kernel_ns / 2) running_.operation = direction;

  const bool is_on_file = seen == IoCall::kOnFile || waited_ns >= kernel_ns || (direction == kWrite && has_dirtied);
  if (now_ns >= search_due_ns_) {
    const int self = ThreadId();
    const int64_t before_ns = ThreadCpuNs(self).value_or(0);
    const IoCall call = find_call();
    has_seen_call_ |= std::max(call, seen) != IoCall::kNone;
    const bool is_sure = call == IoCall::kOnFile || is_on_file;
    // No pipe holds so much.
    const bool is_large =
        direction == kRead && step.bytes[kRead] > kTellingBytes * std::max<int64_t>(1, step.requests[kRead]);
    searches_to_trust_ = FindFile(std::min(step.bytes[direction] / 4, kTellingBytes), is_sure || is_large) || is_sure
                             ? kTrustedSearches
                             : std::max(0, searches_to_trust_ - 1);
    const int64_t spent_ns = ThreadCpuNs(self).value_or(0) - before_ns;
    if (is_large && (searches_to_trust_ == 0 || !has_seen_call_) && missed_ns_ < kMostMissedNs) {
      missed_ns_ += spent_ns;
    } else {
      search_due_ns_ = std::max(search_due_ns_, now_ns - kSearchesAheadNs) + spent_ns * kTimeOverSearches;
    }
  }
  return is_on_file || searches_to_trust_ > 0 ? claimed_ns : 0;
}

// It is the one whose position has moved furthest. `pread` and `pwrite` move none, nor does one read of a whole file
// before it ends. Then only a lone file is named.
bool FileUse::FindFile(int64_t least_bytes, bool is_on_file) {
  std::map<int, Opened> opened;
  std::vector<const std::string*> fitting;
  const std::string* moved = nullptr;
  for (const int descriptor : ListNumbered(folder_ + "/fd", "", kMostDescriptors)) {
    const auto path = FileOf(descriptor);
    if (!path) continue;
    const std::string state = StateOf(descriptor);
    const int mode = std::strtol(std::string(FieldOf(state, "flags")).c_str(), nullptr, 8) & O_ACCMODE;
    const Opened& file = opened[descriptor] = {*path, NumberIn(state, "pos")};
    if (mode == (running_.operation == kRead ? O_WRONLY : O_RDONLY)) continue;
    // MPIs keep files open there that they only map.
    if (descriptor > STDERR_FILENO && !StartsWith(file.path, kSharedMemory)) fitting.push_back(&file.path);
    const auto before = opened_.find(descriptor);
    const bool is_same = before != opened_.end() && before->second.path == file.path;
    const int64_t bytes = std::abs(file.position - (is_same ? before->second.position : 0));
    if (bytes > least_bytes) least_bytes = bytes, moved = &file.path;
  }
  if (moved) running_.path = *moved;
  const bool is_lone = !moved && is_on_file && fitting.size() == 1;
  if (is_lone) running_.path = *fitting[0];
  if (!moved && is_on_file && fitting.size() > 1) running_.path.clear();
  opened_ = std::move(opened);
  return moved || is_lone;
}

void FileUse::Book(const Access& access, int64_t ns, bool is_blocked, bool is_in_call) {
  if (is_blocked) waited_ns_ += ns;
  if (IsPaused()) return;
  all_ns_ += ns;
  if (!is_in_call) by_operation_ns_[access.operation] += ns, updates_to_book_ = 2;
  std::string key = access.path;
  key.erase(std::remove_if(key.begin(), key.end(), [](char letter) { return letter >= '0' && letter <= '9'; }),
            key.end());
  if (access.path.empty() || (files_.size() == kMostFiles && !files_.count(key))) return;
  Alike& alike = files_.try_emplace(key, Alike{access.path}).first->second;
  alike.ns += ns;
  alike.are_several |= alike.path != access.path;
}

// Requests count only around time that was booked, which leaves out those of MPI_Init.
void FileUse::Update(int64_t now_ns, bool is_last) {
  if (now_ns < update_due_ns_ && !is_last) return;
  blocked_on_.clear();
  if (!began_ns_) began_ns_ = now_ns;
  update_due_ns_ = now_ns + (all_ns_ > 0 ? kUpdateNs : std::min(kUpdateNs, (now_ns - began_ns_) / 16));
  const Counters now = ReadCounters(), step = now.Since(std::exchange(at_update_, now));
  for (const Operation direction : {kRead, kWrite}) {
    if (updates_to_book_ == 0) break;
    booked_.requests[direction] += step.requests[direction];
    booked_.bytes[direction] += step.bytes[direction];
  }
  updates_to_book_ = std::max(0, updates_to_book_ - 1);
  // Each is a frame in the trace, so they come ever more seldom.
  if (all_ns_ > published_ns_ + (is_last ? 0 : kUpdateNs + published_ns_ / 4)) Publish();
}

void FileUse::Publish() {
  published_ns_ = all_ns_;
  std::vector<Alike> longest;
  for (const auto& [key, alike] : files_) longest.push_back(alike);
  std::sort(longest.begin(), longest.end(), [](const Alike& a, const Alike& b) { return a.ns > b.ns; });
  longest.resize(std::min(longest.size(), kMostPublished));
  const auto json_of = [](const Alike& alike) {
    return JsonObject().Add("path", MaskText(alike.path)).Add("ns", alike.ns).Add("several", alike.are_several);
  };
  const auto moving = [this](Operation of) {
    return JsonObject()
        .Add("ns", by_operation_ns_[of])
        .Add("requests", booked_.requests[of])
        .Add("bytes", booked_.bytes[of]);
  };
  JsonObject json;
  json.Add("read", moving(kRead)).Add("write", moving(kWrite));
  json.Add("sync_ns", by_operation_ns_[kSync]).Add("other_ns", by_operation_ns_[kOther]);
  SetInfo("io", json.Add("files", JsonList(longest, json_of)).json());
}

}  // namespace rhpc
