#include "process/loaded_object.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace rhpc {
namespace {

struct GnuHash {
  explicit GnuHash(const uint32_t* table)
      : first(table[1]), buckets(table + 4 + 2 * table[2]), chains(buckets + table[0]) {}

  uint32_t ChainOf(std::string_view name) const {
    uint32_t hash = 5381;
    for (const unsigned char letter : name) hash = hash * 33 + letter;
    return buckets[hash % (chains - buckets)];
  }

  // A set low bit ends a chain, and one that starts at 0 is empty.
  uint32_t EndOf(uint32_t chain) const {
    while (chain && !(chains[chain - first] & 1)) chain++;
    return chain ? chain + 1 : 0;
  }

  uint32_t first;
  const uint32_t *buckets, *chains;
};

uintptr_t PageOf(uintptr_t address) { return address & ~uintptr_t(getpagesize() - 1); }

}  // namespace

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : base_(info.dlpi_addr), headers_(info.dlpi_phdr), headers_end_(headers_ + info.dlpi_phnum), path_(info.dlpi_name) {
  for (const auto* header = headers_; header != headers_end_; header++) {
    if (header->p_type == PT_DYNAMIC) dynamic_ = At<ElfW(Dyn)>(header->p_vaddr);
  }
  if (const uintptr_t name = Value(DT_SONAME)) soname_ = Table<const char>(DT_STRTAB) + name;
}

bool LoadedObject::is_ours() const { return Contains(reinterpret_cast<const void*>(ObjectsAdded)); }

bool LoadedObject::Contains(const void* address) const {
  return std::any_of(headers_, headers_end_, [&](const ElfW(Phdr) & header) {
    return header.p_type == PT_LOAD && reinterpret_cast<uintptr_t>(address) - base_ - header.p_vaddr < header.p_memsz;
  });
}

void* LoadedObject::Definition(const char* name, bool with_hidden) const {
  constexpr ElfW(Half) kHidden = 0x8000;
  const auto* symbols = Table<const ElfW(Sym)>(DT_SYMTAB);
  const auto* versions = Table<const ElfW(Half)>(DT_VERSYM);
  const char* names = Table<const char>(DT_STRTAB);
  uint32_t first = 0, end = 0;
  if (const uint32_t* table = Table<const uint32_t>(DT_GNU_HASH)) {
    end = GnuHash(table).EndOf(first = GnuHash(table).ChainOf(name));
  } else if (const uint32_t* old_table = Table<const uint32_t>(DT_HASH)) {
    end = old_table[1];
  }
  for (uint32_t i = first; i < end; i++) {
    const ElfW(Sym)& symbol = symbols[i];
    if (symbol.st_shndx == SHN_UNDEF || std::strcmp(names + symbol.st_name, name) != 0) continue;
    if (ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC) return nullptr;
    if (with_hidden || !versions || !(versions[i] & kHidden)) return At<void>(symbol.st_value);
  }
  return nullptr;
}

bool LoadedObject::IsNamed(const char* needed) const {
  if (std::strcmp(soname_, needed) == 0) return true;
  const char* slash = std::strrchr(path_, '/');
  return std::strcmp(slash && !std::strchr(needed, '/') ? slash + 1 : path_, needed) == 0;
}

std::pair<uint32_t, uint32_t> LoadedObject::DefinedSymbols() const {
  const uint32_t* table = Table<const uint32_t>(DT_GNU_HASH);
  if (!table) return {0, 0};
  const GnuHash hash(table);
  return {hash.first, hash.EndOf(*std::max_element(hash.buckets, hash.chains))};
}

uintptr_t LoadedObject::Value(ElfW(Sxword) tag) const {
  for (const auto* entry = dynamic_; entry && entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

int LoadedObject::ProtectionAt(const void* address) const {
  const uintptr_t at = reinterpret_cast<uintptr_t>(address);
  int protection = 0;
  for (const auto* header = headers_; header != headers_end_; header++) {
    const uintptr_t start = base_ + header->p_vaddr, end = start + header->p_memsz;
    if (header->p_type == PT_GNU_RELRO && at >= PageOf(start) && at < PageOf(end)) return PROT_READ;
    if (header->p_type == PT_LOAD && at >= start && at < end) {
      protection = PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) | (header->p_flags & PF_X ? PROT_EXEC : 0);
    }
  }
  return protection;
}

bool LoadedObject::Protect(void* address, size_t bytes, int protection) {
  const uintptr_t from = reinterpret_cast<uintptr_t>(address);
  return mprotect(reinterpret_cast<void*>(PageOf(from)), from + bytes - PageOf(from), protection) == 0;
}

uint64_t ObjectsAdded() {
  uint64_t added = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) {
        *static_cast<uint64_t*>(out) = info->dlpi_adds;
        return 1;
      },
      &added);
  return added;
}

}  // namespace rhpc
