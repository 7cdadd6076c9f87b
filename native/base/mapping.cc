#include "base/mapping.h"

#include <sys/mman.h>

#include <cerrno>

namespace rhpc {
namespace {

// After mlockall, a new mapping counts against the limit of locked memory. One that grows from an unlocked page does
// not.
char* MapUnlocked(size_t bytes) {
  void* const page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (page == MAP_FAILED) return nullptr;
  munlock(page, 1);
  void* const whole = mremap(page, 1, bytes, MREMAP_MAYMOVE);
  if (whole != MAP_FAILED) return static_cast<char*>(whole);
  munmap(page, 1);
  return nullptr;
}

}  // namespace

char* MapMemory(size_t bytes, size_t guard_bytes) {
  const int apps_errno = errno;
  char* const whole = MapUnlocked(guard_bytes + bytes);
  const bool usable = whole && mprotect(whole + guard_bytes, bytes, PROT_READ | PROT_WRITE) == 0;
  if (usable) madvise(whole + guard_bytes, bytes, MADV_NOHUGEPAGE);
  if (whole && !usable) munmap(whole, guard_bytes + bytes);
  errno = apps_errno;
  return usable ? whole + guard_bytes : nullptr;
}

}  // namespace rhpc
