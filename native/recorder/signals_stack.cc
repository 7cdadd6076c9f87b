#include "recorder/signals_stack.h"

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdint>

#include "base/mapping.h"
#include "recorder/keep_errno.h"

namespace rhpc {
namespace {

// Those of the app's handlers that ask for a signal stack run on it too, so it is roomy. Unused pages cost nothing.
constexpr size_t kStackBytes = 1 << 20;

// The kernel's frame for a signal is larger than this on every machine.
constexpr uintptr_t kLeastFrameBytes = 1024;

uintptr_t StackPointer(const ucontext_t& context) {
#if defined(__x86_64__)
  return context.uc_mcontext.gregs[REG_RSP];
#elif defined(__aarch64__)
  return context.uc_mcontext.sp;
#else
  return reinterpret_cast<uintptr_t>(&context);
#endif
}

// The kernel reads the set before it refuses the unknown operation.
bool IsReadable(uintptr_t address) {
  const KeepErrno keep_errno;
  return syscall(SYS_rt_sigprocmask, -1, address, nullptr, _NSIG / 8) == 0 || errno != EFAULT;
}

}  // namespace

void ProvideSignalStack() {
  stack_t stack;
  if (sigaltstack(nullptr, &stack) != 0 || !(stack.ss_flags & SS_DISABLE)) return;
  stack = {MapMemory(kStackBytes, kPageBytes), 0, kStackBytes};
  if (stack.ss_sp) sigaltstack(&stack, nullptr);
}

bool IsOutOfStack(const void* context) {
  return context && !IsReadable(StackPointer(*static_cast<const ucontext_t*>(context)) - kLeastFrameBytes);
}

}  // namespace rhpc
