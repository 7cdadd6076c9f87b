// A thread that has overflowed its stack can take a signal only on another one.
#pragma once

namespace rhpc {

// Gives the calling thread a stack for signals, unless it has one.
void ProvideSignalStack();

// Whether the interrupted thread's own stack has no room for a signal. `context` is a handler's third argument.
bool IsOutOfStack(const void* context);

}  // namespace rhpc
