// What differs between the stand-in's builds: its SDK_VERSION, and the functions that this release exports.
#include <cstddef>
#include <cstdint>

extern const int kSdkVersion = SDK_VERSION;

extern "C" {

int CreateSet(uint64_t agent, uint64_t* counters, size_t count, uint64_t* set);
int LoadDefinitions(const char* yaml, size_t size, int flags);
int ConfigureCounting(uint64_t context, void* choose, void* choose_data, void* receive, void* receive_data);

#if SDK_VERSION < 10000
#define CREATE_SET rocprofiler_create_profile_config
#else
#define CREATE_SET rocprofiler_create_counter_config
#endif

int CREATE_SET(uint64_t agent, uint64_t* counters, size_t count, uint64_t* set) {
  return CreateSet(agent, counters, count, set);
}

#if SDK_VERSION >= 500
int rocprofiler_configure_callback_dispatch_counting_service(uint64_t context, void* choose, void* choose_data,
                                                             void* receive, void* receive_data) {
  return ConfigureCounting(context, choose, choose_data, receive, receive_data);
}
#endif

#if SDK_VERSION >= 600
int rocprofiler_load_counter_definition(const char* yaml, size_t size, int flags) {
  return LoadDefinitions(yaml, size, flags);
}
#endif
}
