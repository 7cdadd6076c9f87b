// A thread's registers, by DWARF's numbers. Only some may be known.
#pragma once
#include <cstdint>
#include <optional>

namespace rhpc {

struct Registers {
#if defined(__aarch64__)
  static constexpr unsigned kCount = 32, kFramePointer = 29, kReturnAddress = 30, kStackPointer = 31;
  static constexpr uint8_t kFollowed[] = {kFramePointer, kReturnAddress};
#else
  static constexpr unsigned kCount = 17, kFramePointer = 6, kStackPointer = 7, kReturnAddress = 16;
  // Those that a function keeps for its caller, any of which may hold the caller's frame.
  static constexpr uint8_t kFollowed[] = {3, kFramePointer, 12, 13, 14, 15, kReturnAddress};
#endif

  // The caller's.
  [[gnu::always_inline]] static inline Registers Here() {
    uintptr_t pc = 0, sp = 0, fp = 0;
#if defined(__x86_64__)
    asm volatile("mov %%rbp, %2; lea 0(%%rip), %0; mov %%rsp, %1" : "=a"(pc), "=c"(sp), "=d"(fp));
#elif defined(__aarch64__)
    asm volatile("mov %2, x29; adr %0, .; mov %1, sp" : "=r"(pc), "=r"(sp), "=r"(fp));
#endif
    Registers here;
    here.pc = pc;
    here.Set(kStackPointer, sp);
    here.Set(kFramePointer, fp);
    return here;
  }

  std::optional<uintptr_t> Get(unsigned number) const {
    return number < kCount && known >> number & 1 ? std::optional(values[number]) : std::nullopt;
  }
  void Set(unsigned number, uintptr_t value) {
    values[number] = value;
    known |= uint32_t{1} << number;
  }
  uintptr_t sp() const { return values[kStackPointer]; }

  uintptr_t pc = 0;
  uint32_t known = 0;
  uintptr_t values[kCount] = {};
};

}  // namespace rhpc
