// System calls that few apps make. A seccomp filter, such as systemd's, may answer them by killing the process.
#pragma once
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace rhpc {

// Linux 5.9's and 5.14's, which older headers lack.
inline constexpr long kCloseRange = 436, kQuotactlFd = 443;

// One of those that rare_calls.cc lists.
bool IsSafeToCall(long number);

// As `syscall`, but it fails with EPERM where the call may kill.
template <typename... Arguments>
long RareCall(long number, Arguments... arguments) {
  if (IsSafeToCall(number)) return syscall(number, arguments...);
  errno = EPERM;
  return -1;
}

}  // namespace rhpc
