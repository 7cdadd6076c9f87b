// The program and the libraries that it has loaded.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rhpc {

struct Module {
  std::string path;
  std::string build_id;
  uintptr_t bias;  // what was added to the file's own addresses
  uintptr_t begin, end;
};

// In the loader's order, the program first.
std::vector<Module> LoadedModules();

// Whether the constants of the program itself hold `text`, which shows a library that is linked into it.
bool ProgramHolds(std::string_view text);

// Rises whenever one is loaded or unloaded.
uint64_t ModuleChanges();

}  // namespace rhpc
