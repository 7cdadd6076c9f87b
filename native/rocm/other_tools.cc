#include "rocm/other_tools.h"

#include <dlfcn.h>

#include <cstdlib>

#include "backend/wrapped_library.h"
#include "process/modules.h"
#include "process/text.h"
#include "rocm/sdk_search.h"

namespace rhpc::rocm {
namespace {

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

bool IsSwitchedOn(const char* name) {
  const std::string_view value = Variable(name);
  return !value.empty() && value != "0" && value != "off" && value.find_first_of("nNfF") != 0;
}

const void* LinkedTool() { return NextLookUp()(RTLD_DEFAULT, "rocprofiler_configure"); }

// The start of HSA's tables, from hsa_api_trace.h. They only ever grow at the end.
using TimeCopies = int (*)(bool on);
struct HsaExtensions {
  uint32_t version[4];
  void* earlier[3];
  TimeCopies time_copies;
};
struct HsaTables {
  uint32_t version[4];
  void* core;
  HsaExtensions* extensions;
};

TimeCopies time_copies;

int AlwaysTimeCopies(bool) { return time_copies(true); }

}  // namespace

bool IsSdkAskedFor() {
  constexpr char kForce[] = "ROCPROFILER_REGISTER_FORCE_LOAD";
  if (!Variable(kForce).empty()) return IsSwitchedOn(kForce);
  return !Variable("ROCP_TOOL_LIBRARIES").empty() || !Variable("ROCPROFILER_REGISTER_LIBRARY").empty();
}

bool IsToolLinked() { return LinkedTool(); }

// The SDK drops the last name of a list that does not end in a colon, and cannot open the program itself.
std::string ToolsEndingWith(const std::string& named, const std::string& ours) {
  std::string tools = named.empty() || EndsWith(named, ":") ? named : named + ":";
  const std::string linked = ModuleHolding(LinkedTool());
  if (!linked.empty() && linked != LoadedModules().front().path && linked.find(':') == linked.npos) {
    tools += linked + ":";
  }
  return tools + ours + ":";
}

void CheckForExclusiveTools() {
  if (!Variable("ROCPROFILER_REGISTER_ENABLED").empty() && !IsSwitchedOn("ROCPROFILER_REGISTER_ENABLED")) {
    throw Untraceable("ROCPROFILER_REGISTER_ENABLED turns rocprofiler-sdk off");
  }
  if (IsSwitchedOn("ROCP_TOOL_ATTACH")) throw Untraceable("ROCP_TOOL_ATTACH keeps the GPU for a tool that attaches");
  // The older rocprof and rocprofv2 take over the queues.
  constexpr std::string_view kOlder = "librocprofiler64";
  bool present = Variable("HSA_TOOLS_LIB").find(kOlder) != kOlder.npos;
  for (const Module& module : LoadedModules()) present |= StartsWith(BaseName(module.path), kOlder);
  if (present) throw Untraceable("the app's own profiler, on librocprofiler64, has the GPU");
}

void KeepCopiesTimed(void* table) {
  TimeCopies& entry = static_cast<HsaTables*>(table)->extensions->time_copies;
  if (entry == AlwaysTimeCopies) return;
  time_copies = entry;
  entry = AlwaysTimeCopies;
}

}  // namespace rhpc::rocm
