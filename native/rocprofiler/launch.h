// What is known of a kernel or a copy only on the thread that launches it.
#pragma once
#include <memory>
#include <new>

#include "rocprofiler/back_end.h"

namespace rhpc::rocprofiler {

struct Launch {
  int64_t stream = 0, link = 0;
  KeptText range = 0;

  static Launch Here() { return {CurrentStream(), host->link(), host->range()}; }

  // On the launching thread. The result goes to End exactly once, on any thread.
  static sdk::Slot Begin() { return reinterpret_cast<sdk::Slot>(new (std::nothrow) Launch(Here())); }

  static Launch End(sdk::Slot slot) {
    const std::unique_ptr<Launch> launch(reinterpret_cast<Launch*>(slot));
    return launch ? *launch : Launch{};
  }
};

}  // namespace rhpc::rocprofiler
