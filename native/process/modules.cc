// dl_iterate_phdr is the only way in: dladdr would wait for any library's constructor, and that may be waiting for us.
#include "process/modules.h"

#include <link.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <new>

#include "process/files.h"
#include "process/settings.h"

namespace rhpc {
namespace {

std::string Hexadecimal(const unsigned char* bytes, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; i++) {
    for (const int digit : {bytes[i] >> 4, bytes[i] & 15}) text += "0123456789abcdef"[digit];
  }
  return text;
}

std::string BuildIdIn(const unsigned char* notes, size_t bytes, size_t alignment) {
  const auto aligned = [&](size_t offset) { return (offset + alignment - 1) / alignment * alignment; };
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= bytes;) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes + at, sizeof note);
    const size_t name = at + sizeof note, content = aligned(name + note.n_namesz);
    if (content + note.n_descsz > bytes) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && std::memcmp(notes + name, "GNU", 4) == 0) {
      return Hexadecimal(notes + content, note.n_descsz);
    }
    at = aligned(content + note.n_descsz);
  }
  return "";
}

std::string PathOf(const std::string& name) {
  static const std::string program = ReadLink("/proc/thread-self/exe");
  if (name.empty()) return program;
  const bool relative = name[0] != '/' && name.find('/') != name.npos;
  return relative ? Loaded().folder + "/" + name : name;
}

Module ModuleOf(const dl_phdr_info* loaded) {
  Module module{PathOf(loaded->dlpi_name), "", loaded->dlpi_addr, UINTPTR_MAX, 0};
  for (int i = 0; i < loaded->dlpi_phnum; i++) {
    const ElfW(Phdr)& segment = loaded->dlpi_phdr[i];
    const uintptr_t address = module.bias + segment.p_vaddr;
    if (segment.p_type == PT_LOAD) {
      module.begin = std::min(module.begin, address);
      module.end = std::max<uintptr_t>(module.end, address + segment.p_memsz);
      if (segment.p_flags & PF_X) {
        module.code_begin = std::min(module.code_begin, address);
        module.code_end = std::max<uintptr_t>(module.code_end, address + segment.p_memsz);
      }
    } else if (segment.p_type == PT_GNU_EH_FRAME) {
      module.unwind_index = address;
    } else if (segment.p_type == PT_NOTE && module.build_id.empty() && address >= module.begin &&
               address + segment.p_memsz <= module.end) {
      module.build_id =
          BuildIdIn(reinterpret_cast<const unsigned char*>(address), segment.p_memsz, segment.p_align == 8 ? 8 : 4);
    }
  }
  for (const auto* segment = loaded->dlpi_phdr; segment < loaded->dlpi_phdr + loaded->dlpi_phnum; segment++) {
    const uintptr_t address = module.bias + segment->p_vaddr;
    if (segment->p_type != PT_LOAD || module.unwind_index - address >= segment->p_filesz) continue;
    module.unwind_segment = {address, segment->p_filesz, segment->p_offset};
  }
  return module;
}

// No exception may cross the C library.
int AddModule(dl_phdr_info* loaded, size_t, void* modules) try {
  static_cast<std::vector<Module>*>(modules)->push_back(ModuleOf(loaded));
  return 0;
} catch (const std::bad_alloc&) {
  return 1;
}

struct Search {
  std::string_view text;
  bool found;
};

// The program is the first object.
int SearchProgram(dl_phdr_info* program, size_t, void* data) {
  constexpr size_t kMostSearchedBytes = 64 << 20;
  auto& [text, found] = *static_cast<Search*>(data);
  for (int i = program->dlpi_phnum; i-- > 0 && !found;) {
    const ElfW(Phdr)& header = program->dlpi_phdr[i];
    if (header.p_type != PT_LOAD || (header.p_flags & (PF_R | PF_W)) != PF_R) continue;
    const void* start = reinterpret_cast<const void*>(program->dlpi_addr + header.p_vaddr);
    found = memmem(start, std::min<size_t>(header.p_filesz, kMostSearchedBytes), text.data(), text.size());
  }
  return 1;
}

}  // namespace

bool ProgramHolds(std::string_view text) {
  Search search{text, false};
  dl_iterate_phdr(SearchProgram, &search);
  return search.found;
}

std::string Module::NameAddress(uintptr_t address) const {
  char offset[24];
  std::snprintf(offset, sizeof offset, "+0x%" PRIxPTR, address - bias);
  return path + offset;
}

std::vector<Module> LoadedModules() {
  std::vector<Module> modules;
  if (dl_iterate_phdr(AddModule, &modules) != 0) throw std::bad_alloc();
  return modules;
}

uint64_t ModuleChanges() {
  uint64_t changes = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, size_t, void* out) {
        *static_cast<uint64_t*>(out) = loaded->dlpi_adds + loaded->dlpi_subs;
        return 1;
      },
      &changes);
  return changes;
}

}  // namespace rhpc
