#include "stacks/memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>

#include "process/rare_calls.h"
#include "process/tasks.h"

namespace rhpc {

// By the thread's own id, since the main thread may have left.
size_t ReadMemory(uintptr_t address, void* into, size_t bytes) {
  const iovec to{into, bytes}, from{reinterpret_cast<void*>(address), bytes};
  return std::max(0L, RareCall(SYS_process_vm_readv, ThreadId(), &to, 1, &from, 1, 0));
}

void StackMemory::Reset(uintptr_t copied_from, std::string_view copy) {
  copied_from_ = copied_from;
  copy_ = copy;
  window_bytes_ = 0;
}

std::optional<uintptr_t> StackMemory::WordAt(uintptr_t address) {
  uintptr_t word;
  if (address % sizeof word) return std::nullopt;
  if (const size_t at = address - copied_from_; at < copy_.size() && copy_.size() - at >= sizeof word) {
    std::memcpy(&word, &copy_[at], sizeof word);
    return word;
  }
  if (address - window_from_ >= window_bytes_) {
    window_from_ = address & -kWindowBytes;
    window_bytes_ = ReadMemory(window_from_, window_, kWindowBytes);
    if (address - window_from_ >= window_bytes_) return std::nullopt;
  }
  std::memcpy(&word, &window_[address - window_from_], sizeof word);
  return word;
}

}  // namespace rhpc
