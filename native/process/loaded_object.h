// Reads the loader's objects in memory. Nothing here calls dlopen or dlsym, which could run a constructor early.
#pragma once
#include <link.h>
#include <sys/mman.h>

#include <new>
#include <string_view>
#include <utility>

namespace rhpc {

class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& info);

  bool is_ours() const;
  bool Contains(const void* address) const;

  // Null if it has none. One whose version is hidden counts only `with_hidden`.
  void* Definition(const char* name, bool with_hidden = false) const;

  // Whether a DT_NEEDED entry of this text means this object.
  bool IsNamed(const char* needed) const;

  template <typename Visit>
  void ForEachNeeded(Visit visit) const {
    const char* names = Table<const char>(DT_STRTAB);
    for (const auto* entry = dynamic_; entry && entry->d_tag != DT_NULL; entry++) {
      if (entry->d_tag == DT_NEEDED) visit(names + entry->d_un.d_val);
    }
  }

  // Calls `visit(slot, name, symbol)` for each place where the loader puts a symbol's address.
  template <typename Visit>
  void ForEachReference(Visit visit, bool with_plt = true) const {
    const auto* symbols = Table<const ElfW(Sym)>(DT_SYMTAB);
    const char* names = Table<const char>(DT_STRTAB);
    const auto walk = [&](ElfW(Sxword) table, ElfW(Sxword) bytes, size_t first) {
      const auto* relocations = Table<const ElfW(Rela)>(table);
      for (size_t i = first, count = Value(bytes) / sizeof *relocations; i < count; i++) {
        const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (&symbol != symbols) visit(At<void*>(relocations[i].r_offset), names + symbol.st_name, symbol);
      }
    };
    walk(DT_RELA, DT_RELASZ, Value(DT_RELACOUNT));
    if (with_plt) walk(DT_JMPREL, DT_PLTRELSZ, 0);
  }

  // The first and the end of the symbols that it defines.
  std::pair<uint32_t, uint32_t> DefinedSymbols() const;

  // The loader has turned most of these offsets into addresses, but not all.
  template <typename Entry>
  Entry* Table(ElfW(Sxword) tag) const {
    const uintptr_t value = Value(tag);
    return value == 0 ? nullptr : At<Entry>(value < base_ ? value : value - base_);
  }

  // Runs `write` with the pages of `bytes` at `address` writable. False if the system does not allow that.
  template <typename Write>
  bool Unlock(void* address, size_t bytes, Write write) const {
    const int protection = ProtectionAt(address);
    const bool locked = !(protection & PROT_WRITE);
    if (locked && !Protect(address, bytes, protection | PROT_WRITE)) return false;
    write();
    if (locked) Protect(address, bytes, protection);
    return true;
  }

 private:
  uintptr_t Value(ElfW(Sxword) tag) const;
  int ProtectionAt(const void* address) const;
  static bool Protect(void* address, size_t bytes, int protection);

  template <typename Entry>
  Entry* At(uintptr_t offset) const {
    return reinterpret_cast<Entry*>(base_ + offset);
  }

  uintptr_t base_;
  const ElfW(Phdr) * headers_, *headers_end_;
  const ElfW(Dyn) * dynamic_ = nullptr;
  const char *path_, *soname_ = "";
};

// In the order of loading, until `visit(object)` returns true. None is unloaded meanwhile.
template <typename Visit>
bool AnyObject(Visit visit) {
  // Our C++ runtime is private, so its exceptions must not cross the C library's frames.
  constexpr int kOutOfMemory = -1;
  const auto each = [](dl_phdr_info* info, size_t, void* data) -> int {
    try {
      return (*static_cast<Visit*>(data))(LoadedObject(*info));
    } catch (const std::bad_alloc&) {
      return kOutOfMemory;
    }
  };
  const int result = dl_iterate_phdr(each, &visit);
  if (result == kOutOfMemory) throw std::bad_alloc();
  return result;
}

// How many objects the process has ever loaded.
uint64_t ObjectsAdded();

}  // namespace rhpc
