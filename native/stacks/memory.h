// This process's memory, read through the kernel, so that a wrong address is an error and not a crash.
#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace rhpc {

// Returns how many bytes there were. It changes errno.
size_t ReadMemory(uintptr_t address, void* into, size_t bytes);

// A thread's stack: a copy of its innermost part, if there is one, and beyond that what it holds now.
class StackMemory {
 public:
  void Reset(uintptr_t copied_from = 0, std::string_view copy = {});
  std::optional<uintptr_t> WordAt(uintptr_t address);

  // False where the thread has run on since.
  bool IsAsItWas(uintptr_t address) const { return copy_.empty() || address - copied_from_ < copy_.size(); }

 private:
  static constexpr size_t kWindowBytes = 4096;

  uintptr_t copied_from_ = 0, window_from_ = 0;
  std::string_view copy_;
  size_t window_bytes_ = 0;
  char window_[kWindowBytes];
};

}  // namespace rhpc
