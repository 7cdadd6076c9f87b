// How a stand-in runtime hands itself to the stand-in rocprofiler-register.
#pragma once
#include <cstdint>

// 0 if an SDK took the tables.
extern "C" int rocprofiler_register_library_api_table(const char* name, void* import, uint32_t version, void** tables,
                                                      uint64_t count, uint64_t* id);

inline int Register(const char* name, void* table) {
  uint64_t id = 0;
  return rocprofiler_register_library_api_table(name, nullptr, 0, &table, 1, &id);
}
