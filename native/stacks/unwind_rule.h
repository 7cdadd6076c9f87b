// How to get from a function's registers to its caller's, by a binary's .eh_frame. Every binary has that table, for
// exceptions, whether or not it is stripped or keeps frame pointers. Section 6.4 of DWARF 5 describes it.
#pragma once
#include <cstddef>
#include <functional>
#include <iterator>

#include "stacks/registers.h"

namespace rhpc {

struct UnwindRule {
  struct Saved {
    enum Where : uint8_t { kUnchanged, kLost, kFromTop, kFromRegister, kInRegister };

    Where where = kUnchanged;
    uint8_t base = 0;
    int32_t offset = 0;
  };

  // The top of the frame, which DWARF calls the CFA, is a register plus an offset, or the word that is stored there.
  enum Top : uint8_t { kUnknown, kSum, kStored, kInPltEntry };

  uintptr_t entry = 0;         // of the function
  uintptr_t from = 0, to = 0;  // the instructions for which it holds
  Top top = kUnknown;
  uint8_t top_base = 0;
  bool is_signal_frame = false;
  int32_t top_offset = 0;
  Saved saved[std::size(Registers::kFollowed)];
};

// False unless it could read them all.
using ReadBytes = std::function<bool(uintptr_t address, void* into, size_t bytes)>;

// `index` is the address of .eh_frame_hdr. The tables may hold anything.
std::optional<UnwindRule> FindUnwindRule(const ReadBytes& read, uintptr_t index, uintptr_t pc);

}  // namespace rhpc
