// Allocations that a wrapper makes on the app's thread.
#pragma once
#include "base/allocation.h"
#include "recorder/lifecycle.h"

namespace rhpc {

// False if there is no memory for `work`. Recording then stops, and the wrapper must only pass its call on.
template <typename Work>
bool WithMemory(Work work) {
  if (IfMemoryAllows(work)) return true;
  StopRecording("the process is out of memory");
  return false;
}

}  // namespace rhpc
