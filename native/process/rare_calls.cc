#include "process/rare_calls.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <iterator>

#include "process/files.h"
#include "process/text.h"

namespace rhpc {
namespace {

constexpr long kRareCalls[] = {SYS_perf_event_open, SYS_process_vm_readv, SYS_sched_getattr, SYS_sched_setattr,
                               SYS_unshare,         kCloseRange,          kQuotactlFd};

// Before Linux 5.9, several count as one.
uint64_t FilterCount() {
  if (prctl(PR_GET_SECCOMP) <= 0) return 0;
  return ParseNumber(FieldOf(ReadFile("/proc/thread-self/status"), "Seccomp_filters")).value_or(1);
}

// The child leaves no core, and sends no signal when it ends.
bool ChildSurvives(const long* first, const long* end) {
  const long child = syscall(SYS_clone, 0, 0, 0, 0, 0);
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    std::for_each(first, end, [](long number) { syscall(number, -1L, -1L, -1L, -1L, -1L, -1L); });
    syscall(SYS_exit_group, 0);
  }
  int status = -1;
  while (child > 0 && syscall(SYS_wait4, child, &status, __WCLONE, nullptr) < 0 && errno == EINTR) continue;
  return status == 0;
}

struct Trial {
  Trial() {
    const int saved_errno = errno;
    filters = FilterCount();
    const bool all = filters == 0 || ChildSurvives(std::begin(kRareCalls), std::end(kRareCalls));
    for (size_t at = 0; at < std::size(kRareCalls); at++) {
      is_safe[at] = all || ChildSurvives(kRareCalls + at, kRareCalls + at + 1);
    }
    errno = saved_errno;
  }

  uint64_t filters;
  bool is_safe[std::size(kRareCalls)];
};

const Trial& Tried() {
  static const Trial trial;
  return trial;
}

// Later, a fork would be dear, and could harm memory that a network adapter has registered.
[[gnu::constructor]] void TryAtLoad() { Tried(); }

}  // namespace

bool IsSafeToCall(long number) {
  // A filter that the app has added since cannot be tried.
  static const bool is_tried = FilterCount() == Tried().filters;
  const size_t at = std::find(std::begin(kRareCalls), std::end(kRareCalls), number) - kRareCalls;
  return is_tried && at < std::size(kRareCalls) && Tried().is_safe[at];
}

}  // namespace rhpc
