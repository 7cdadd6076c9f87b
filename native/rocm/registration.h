// Brings the rocprofiler-sdk back end into a process whose GPU runtime starts.
//
// Each ROCm runtime hands its table of functions to rocprofiler-register, which loads the SDK if a tool is named, and
// the SDK then takes its tools once and for all. Naming ours in the job's environment would abort every process that
// lacks it or an SDK, as in a container, and would start the SDK before the app's own profiler is loaded. So this
// library stands in front of that hand-over, and names the back end only for the length of the call.
#pragma once
#include "backend/wrapped_library.h"

namespace rhpc::rocm {

extern WrappedLibrary register_library, sdk_library;

}  // namespace rhpc::rocm
