#include "recorder/thread_stack.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <new>
#include <stdexcept>
#include <string>

#include "base/mapping.h"
#include "recorder/next_symbol.h"

namespace rhpc {
namespace {

constexpr size_t kMuchDataBytes = 256 << 10;

// Under a limit, the copies of the threads that always run take at most this much, or this share of a large limit.
constexpr size_t kCopies = 4, kMostCopiedBytes = 40 << 20, kShareOfLimit = 32;

NextSymbol<size_t(const pthread_attr_t*)> next_least_stack("__pthread_get_minstack");

[[gnu::constructor]] void FindNextSymbol() { next_least_stack.get(); }

size_t ThreadDataBytes() {
  const pthread_attr_t defaults{};
  return next_least_stack.get() ? next_least_stack.get()(&defaults) : 0;
}

void CheckLimit(int resource, const char* name) {
  rlimit limit;
  if (getrlimit(resource, &limit) != 0) return;
  if (kCopies * ThreadDataBytes() <= std::max<rlim_t>(kMostCopiedBytes, limit.rlim_cur / kShareOfLimit)) return;
  throw std::runtime_error("each thread holds " + std::to_string(ThreadDataBytes() >> 20) +
                           " MB of the program's thread-local data, and " + name + " leaves too little for ours");
}

RHPC_UNCHECKED bool IsZero(const char* page) {
  const auto* words = reinterpret_cast<const uint64_t*>(page);
  uint64_t bits = 0;
  for (size_t i = 0; i < kPageBytes / sizeof bits; i++) bits |= words[i];
  return bits == 0;
}

}  // namespace

ThreadStack::ThreadStack(size_t usable_bytes) : bytes_(WholePages(usable_bytes + ThreadDataBytes())) {
  CheckLimit(RLIMIT_AS, "ulimit -v");
  CheckLimit(RLIMIT_DATA, "ulimit -d");
  bottom_ = MapMemory(bytes_, kPageBytes);
  if (!bottom_) throw std::bad_alloc();
}

bool ThreadStack::HoldsMuchData() { return ThreadDataBytes() > kMuchDataBytes; }

void ThreadStack::ReleaseUnusedData() const {
  const char* const in_use = static_cast<char*>(__builtin_frame_address(0));
  for (char* page = bottom_ + bytes_ - kPageBytes; page > in_use + kPageBytes; page -= kPageBytes) {
    if (IsZero(page)) madvise(page, kPageBytes, MADV_DONTNEED);
  }
}

}  // namespace rhpc
