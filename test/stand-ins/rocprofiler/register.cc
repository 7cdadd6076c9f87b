// A stand-in for rocprofiler-register. Like the real one, it aborts if there is a tool and no SDK.
#include "register.h"

#include <dlfcn.h>

#include <cstdlib>
#include <string>

namespace {

std::string Variable(const char* name) { return getenv(name) ? getenv(name) : ""; }

bool HasTool() {
  return dlsym(RTLD_DEFAULT, "rocprofiler_configure") || !Variable("ROCP_TOOL_LIBRARIES").empty() ||
         !Variable("ROCPROFILER_REGISTER_LIBRARY").empty() || !Variable("ROCPROFILER_REGISTER_FORCE_LOAD").empty();
}

void* FindSdk() {
  if (void* entry = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table")) return entry;
  const std::string named = Variable("ROCPROFILER_REGISTER_LIBRARY");
  void* library = dlopen(named.empty() ? "librocprofiler-sdk.so" : named.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  if (!library) abort();
  return dlsym(library, "rocprofiler_set_api_table");
}

}  // namespace

int rocprofiler_register_library_api_table(const char* name, void*, uint32_t version, void** tables, uint64_t count,
                                           uint64_t*) {
  using SetTable = int (*)(const char*, uint64_t, uint64_t, void**, uint64_t);
  return HasTool() ? reinterpret_cast<SetTable>(FindSdk())(name, version, 0, tables, count) : 1;
}
