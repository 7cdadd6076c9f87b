// A stand-in for the app's own GPU tool. With FOUND_BY_NAME the SDK finds it, as it does PyTorch's.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>

static void* Configure(uint32_t, const char*, uint32_t priority, void*) {
  printf("the profiler is tool %u\n", priority);
  return nullptr;
}

#ifdef FOUND_BY_NAME
extern "C" void* rocprofiler_configure(uint32_t version, const char* text, uint32_t priority, void* id) {
  return Configure(version, text, priority, id);
}
#endif

// As JAX and Triton do.
extern "C" void force() {
  void* sdk = dlopen("librocprofiler-sdk.so.1", RTLD_LAZY | RTLD_GLOBAL);
  reinterpret_cast<int (*)(decltype(Configure)*)>(dlsym(sdk, "rocprofiler_force_configure"))(Configure);
}

// As an HSA tool, it does what roctracer does.
extern "C" void OnLoad(int (*time_copies)(bool)) {
  puts("the HSA tool is loaded");
  time_copies(false);
}
