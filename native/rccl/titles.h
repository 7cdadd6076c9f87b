// The user's name for a communicator that is being made.
#pragma once
#include <string>

namespace rhpc::rccl {

// `commName` of the call's `ncclConfig_t`, or else the description of the PyTorch group that is making the call. Empty
// if there is neither. It must run inside the call, and throws when there is no memory.
std::string TitleIn(const void* config);

}  // namespace rhpc::rccl
