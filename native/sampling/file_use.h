// What one thread does with files: when, with which, and in requests of what size. It only reads /proc, and never
// touches the app's files, since even a `stat` can make a parallel file system flush or call its servers.
//
// A blocked thread shows its system call and descriptor. Of one that runs in the kernel, as in a buffered write, the
// counters tell that it read or wrote, and the descriptors' positions tell which file.
#pragma once
#include <array>
#include <functional>
#include <map>

#include "process/files.h"
#include "sampling/io_calls.h"

namespace rhpc {

class FileUse {
 public:
  enum Operation { kRead, kWrite, kSync, kOther, kOperations };

  struct Access {
    Operation operation = kWrite;
    std::string path;  // empty if unknown
  };

  explicit FileUse(int thread);

  // Nothing unless that system call works on a file.
  std::optional<Access> AccessIn(long number, uintptr_t first, uintptr_t second);

  // How much of its latest time in the kernel went to files, with `running`. `seen` is what its samples showed.
  // `find_call` looks at where the thread is now, and is called only as often as that costs next to nothing.
  int64_t Claim(int64_t kernel_ns, IoCall seen, int64_t now_ns, const std::function<IoCall()>& find_call);
  const Access& running() const { return running_; }

  // Time inside a recorded call, as of MPI-IO, counts only for the file.
  void Book(const Access& access, int64_t ns, bool is_blocked, bool is_in_call);

  // Keeps the counts, and the trace's info, up to date.
  void Update(int64_t now_ns, bool is_last);

 private:
  struct Counters {
    // By kRead and kWrite.
    std::array<int64_t, 2> requests{}, bytes{};
    int64_t dirtied_bytes = 0;

    Counters Since(const Counters& before) const;
  };
  struct Opened {
    std::string path;
    int64_t position;
  };
  struct Alike {
    std::string path;
    int64_t ns = 0;
    bool are_several = false;
  };

  Counters ReadCounters() const;
  std::optional<std::string> FileOf(uintptr_t descriptor) const;
  std::string StateOf(uintptr_t descriptor) const;
  bool IsInterruptible() const;
  bool FindFile(int64_t least_bytes, bool is_on_file);
  void Publish();

  const std::string folder_;
  const Descriptor counters_file_;
  Counters at_update_, at_claim_, booked_;
  int64_t began_ns_ = 0, update_due_ns_ = 0;
  int updates_to_book_ = 0;

  int64_t credit_ns_ = 0, waited_ns_ = 0, unexplained_ns_ = 0, search_due_ns_ = 0, missed_ns_ = 0;
  int searches_to_trust_ = 0;
  bool has_seen_call_ = false;
  std::map<int, Opened> opened_;
  std::map<int, std::optional<std::string>> blocked_on_;  // by descriptor, since the last update
  Access running_;

  std::array<int64_t, kOperations> by_operation_ns_{};
  std::map<std::string, Alike> files_;  // by their paths without digits
  int64_t all_ns_ = 0, published_ns_ = 0;
};

}  // namespace rhpc
