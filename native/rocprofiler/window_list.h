// The info's `gpu_windows`: the stretches of the run in which the GPU was seen.
#pragma once
#include <string>

#include "rocprofiler/back_end.h"

namespace rhpc::rocprofiler {

// Times count from the trace's origin. The first window is open from 0.
class WindowList {
 public:
  void Open(int64_t ns) {
    open_ = "[" + std::to_string(ns) + ",";
    host->set_info(kKey, ("[" + closed_ + "," + open_ + "null]]").c_str());
  }

  void Close(int64_t ns) {
    if (open_.empty()) return;
    closed_ += (closed_.empty() ? "" : ",") + open_ + std::to_string(ns) + "]";
    open_.clear();
    host->set_info(kKey, ("[" + closed_ + "]").c_str());
  }

 private:
  static constexpr char kKey[] = "gpu_windows";
  std::string closed_, open_ = "[0,";
};

}  // namespace rhpc::rocprofiler
