// The GPU tools that the app would have had without us.
#pragma once
#include <string>

namespace rhpc::rocm {

// Whether the environment makes rocprofiler-register load an SDK.
bool IsSdkAskedFor();

// Whether a tool is linked or preloaded, for which it loads one too.
bool IsToolLinked();

// The app's own tools in `named`, a value of ROCP_TOOL_LIBRARIES, then ours. Some work only as the first.
std::string ToolsEndingWith(const std::string& named, const std::string& ours);

// Throws Untraceable if a tool is there that cannot work beside a running SDK.
void CheckForExclusiveTools();

// Before each copy, roctracer turns off the timing that the SDK has turned on. `table` is HSA's.
void KeepCopiesTimed(void* table);

}  // namespace rhpc::rocm
