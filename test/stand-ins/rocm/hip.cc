// A stand-in for HIP and HSA that only starts. Like them, it is linked to rocprofiler-register and not to the SDK.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "../rocprofiler/register.h"

namespace {

bool copies_timed = true;
uint64_t empty_table = sizeof empty_table;

// Laid out by the byte offsets of hsa_api_trace.h.
int (*extensions[6])(bool) = {nullptr, nullptr, nullptr,
                              nullptr, nullptr, [](bool on) { return copies_timed = on, 0; }};
void* hsa_tables[4] = {nullptr, nullptr, nullptr, extensions};

[[gnu::constructor]] void RegisterKernels() { Register("hip_compiler", &empty_table); }

}  // namespace

extern "C" void start() {
  Dl_info self;
  dladdr(hsa_tables, &self);
  printf("HIP is %s\n", self.dli_fname);
  Register("hip", &empty_table);
  if (Register("hsa", hsa_tables) == 0 || !getenv("HSA_TOOLS_LIB")) return;
  void* tool = dlopen(getenv("HSA_TOOLS_LIB"), RTLD_LAZY);
  if (tool) reinterpret_cast<void (*)(int (*)(bool))>(dlsym(tool, "OnLoad"))(extensions[5]);
}

extern "C" void copy() { printf("the copy is %s\n", copies_timed ? "timed" : "not timed"); }
