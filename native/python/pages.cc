#include "python/pages.h"

#include <algorithm>
#include <cstring>

#include "stacks/memory.h"

namespace rhpc::python {

void Pages::Forget() {
  std::fill_n(starts_, kCount, 0);
  failed_ = false;
}

void Pages::Copy(uintptr_t address, void* into, size_t bytes) {
  for (char* to = static_cast<char*>(into); bytes > 0;) {
    const size_t skipped = address % kBytes, taken = std::min(bytes, kBytes - skipped);
    const char* page = failed_ ? nullptr : Page(address - skipped);
    if (!page) {
      failed_ = true;
      std::memset(to, 0, bytes);
      return;
    }
    std::memcpy(to, page + skipped, taken);
    to += taken, address += taken, bytes -= taken;
  }
}

const char* Pages::Page(uintptr_t start) {
  if (start == 0) return nullptr;
  size_t slot = std::find(starts_, starts_ + kCount, start) - starts_;
  if (slot == kCount) {
    slot = std::min_element(last_used_, last_used_ + kCount) - last_used_;
    starts_[slot] = ReadMemory(start, pages_[slot], kBytes) == kBytes ? start : 0;
    if (!starts_[slot]) return nullptr;
  }
  last_used_[slot] = ++uses_;
  return pages_[slot];
}

}  // namespace rhpc::python
