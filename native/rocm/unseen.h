// Says so when the app's work on AMD GPUs cannot be recorded.
#pragma once
#include <string>

namespace rhpc::rocm {

void NoteGpuUnseen(const std::string& why);

// For the watcher, while no runtime has registered: says so if one is running all the same.
void CheckForUnregisteredRuntime();

}  // namespace rhpc::rocm
