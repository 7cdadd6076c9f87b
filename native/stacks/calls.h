// Whether a word on a stack can be a return address, by the machine code before it. Only for x86-64.
#pragma once
#include <cstdint>

namespace rhpc {

enum class CallBefore { kNone, kOfOtherFunction, kThroughPointer, kOfThatFunction };

CallBefore LookForCall(uintptr_t return_address, uintptr_t function);

// The function that the call names, directly or by the loader's tables; else 0.
uintptr_t CalleeBefore(uintptr_t return_address);

}  // namespace rhpc
