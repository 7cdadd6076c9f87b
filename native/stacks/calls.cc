#include "stacks/calls.h"

#include <cstring>
#include <string_view>

#include "process/text.h"
#include "stacks/memory.h"

namespace rhpc {
namespace {

// An instruction that ends at `end` has it as its last four bytes.
uintptr_t TargetOf(const char* displacement, uintptr_t end) {
  int32_t distance;
  std::memcpy(&distance, displacement, sizeof distance);
  return end + distance;
}

uintptr_t Load(uintptr_t address) {
  uintptr_t word = 0;
  ReadMemory(address, &word, sizeof word);
  return word;
}

// A PLT entry is an optional endbr64, an optional bnd prefix, and a jump through a pointer.
uintptr_t PastPltEntry(uintptr_t address) {
  char bytes[11] = {};
  ReadMemory(address, bytes, sizeof bytes);
  const std::string_view code(bytes, sizeof bytes);
  size_t at = StartsWith(code, "\xf3\x0f\x1e\xfa") ? 4 : 0;
  at += code[at] == '\xf2';
  return code.substr(at, 2) == "\xff\x25" ? Load(TargetOf(&bytes[at + 2], address + at + 6)) : address;
}

// The code before a return address.
struct Call {
  explicit Call([[maybe_unused]] uintptr_t return_address) {
#if defined(__x86_64__)
    is_read = ReadMemory(return_address - sizeof bytes, bytes, sizeof bytes) == sizeof bytes;
    target = TargetOf(end() - 4, return_address);
#endif
  }

  const char* end() const { return bytes + sizeof bytes; }
  bool IsDirect() const { return is_read && end()[-5] == '\xe8'; }
  uintptr_t Callee() const {
    if (IsDirect()) return PastPltEntry(target);
    return is_read && end()[-6] == '\xff' && end()[-5] == '\x15' ? Load(target) : 0;
  }

  char bytes[7] = {};
  bool is_read = false;
  uintptr_t target = 0;
};

}  // namespace

uintptr_t CalleeBefore(uintptr_t return_address) { return Call(return_address).Callee(); }

CallBefore LookForCall(uintptr_t return_address, uintptr_t function) {
  const Call call(return_address);
  if (!call.is_read) return CallBefore::kNone;
  const char* const end = call.end();
  const bool is_direct = call.IsDirect();
  if ((is_direct && call.target == function) || (function && call.Callee() == function))
    return CallBefore::kOfThatFunction;
  // The opcode FF with 2 in the middle of the next byte, by the lengths that its operand can have.
  for (const int length : {2, 3, 4, 6, 7}) {
    if (end[-length] == '\xff' && (end[1 - length] & 0x38) == 0x10) return CallBefore::kThroughPointer;
  }
  return is_direct ? CallBefore::kOfOtherFunction : CallBefore::kNone;
}

}  // namespace rhpc
