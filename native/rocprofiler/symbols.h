// The code objects that the app has loaded, and the kernels in them.
#pragma once
#include <string>

#include "rocprofiler/back_end.h"

namespace rhpc::rocprofiler {

struct Kernel {
  std::string symbol;
  KeptText kept_name = 0, kept_symbol = 0;
  uint32_t vgprs = 0, agprs = 0, sgprs = 0;
  uint64_t host_function = 0;  // 0 if unknown
  bool is_of_rccl = false;
};

// It lasts as long as the process. A kernel that the SDK never announced is named by its id.
const Kernel& KernelOf(uint64_t kernel_id);

// Writes what has changed into the process's info.
void PublishSymbols();

}  // namespace rhpc::rocprofiler
