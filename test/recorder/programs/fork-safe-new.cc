// GCC 12's AddressSanitizer leaves its allocator locked in a child if another thread was inside it at the fork.
#ifdef __SANITIZE_ADDRESS__
#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <new>

namespace {

std::mutex allocating;

// Registered first, so it locks after the library's other handlers, whose locks are held around allocations.
[[gnu::constructor(101)]] void WatchForks() {
  const auto unlock = [] { allocating.unlock(); };
  pthread_atfork([] { allocating.lock(); }, unlock, unlock);
}

}  // namespace

void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  const std::lock_guard guard(allocating);
  return std::malloc(bytes);
}

void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  const std::lock_guard guard(allocating);
  std::free(memory);
}

void operator delete(void* memory, size_t) noexcept { operator delete(memory); }
#endif
