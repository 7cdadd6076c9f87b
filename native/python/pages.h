// The interpreter's memory while it runs on. Whole pages are copied through the kernel, and kept for one look at a
// stack: its frames lie close together, and those of one page are then of one moment.
#pragma once
#include <cstddef>
#include <cstdint>

namespace rhpc::python {

class Pages {
 public:
  void Forget();

  // What cannot be read comes back as zeros, and sets `failed`.
  void Copy(uintptr_t address, void* into, size_t bytes);

  template <typename Value = uintptr_t>
  Value At(uintptr_t address) {
    Value value;
    Copy(address, &value, sizeof value);
    return value;
  }

  bool failed() const { return failed_; }

 private:
  static constexpr size_t kBytes = 4096, kCount = 8;

  const char* Page(uintptr_t start);

  bool failed_ = false;
  uint64_t uses_ = 0;
  uint64_t last_used_[kCount] = {};
  uintptr_t starts_[kCount] = {};
  char pages_[kCount][kBytes];
};

}  // namespace rhpc::python
