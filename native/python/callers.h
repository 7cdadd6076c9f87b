// The Python frames behind a recorded call: the calling thread's own, and in a framework's thread those of the thread
// that waits for it, as in PyTorch's backward pass. These run on the app's threads.
#pragma once
#include "stacks/stack.h"

namespace rhpc::python {

// The rest find nothing until this has met a Python that runs. It may take the loader's lock, so hold no other.
void LookForCallers();

// The same for calls with the same Python frames. 0 if Python has no part in this one.
uint64_t CallersKey();

// How many of the innermost frames lie inside Python's. The key stands for all the others.
size_t FramesInsidePython(const Stack& stack);

// Weaves them into the calling thread's `stack`, and returns their key.
uint64_t AddCallersFrames(Stack& stack);

}  // namespace rhpc::python
