// The program and the libraries that it has loaded.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rhpc {

struct Module {
  struct Segment {
    uintptr_t address, bytes, file_offset;
  };

  // As `MODULE+0xOFFSET`.
  std::string NameAddress(uintptr_t address) const;

  std::string path;
  std::string build_id;
  uintptr_t bias;  // what was added to the file's own addresses
  uintptr_t begin, end;
  uintptr_t code_begin = UINTPTR_MAX, code_end = 0;
  uintptr_t unwind_index = 0;  // where its .eh_frame_hdr lies, if it has one
  Segment unwind_segment{};    // that holds that
};

// In the loader's order, the program first.
std::vector<Module> LoadedModules();

// Whether the constants of the program itself hold `text`, which shows a library that is linked into it.
bool ProgramHolds(std::string_view text);

// Rises whenever one is loaded or unloaded.
uint64_t ModuleChanges();

}  // namespace rhpc
