#include "mpi/disguise.h"

#include <dlfcn.h>

#include <optional>
#include <string_view>
#include <vector>

#include "mpi/symbols.h"
#include "process/loaded_object.h"
#include "recorder/lifecycle.h"

namespace rhpc::mpi {
namespace {

bool StartsWith(std::string_view text, std::string_view start) { return text.substr(0, start.size()) == start; }

struct WeakReference {
  LoadedObject object;
  void** slot;
  const char* name;
};

void FindWeakReferences(const LoadedObject& object, std::vector<WeakReference>& found) {
  object.ForEachReference(
      [&](void** slot, const char* name, const ElfW(Sym) & symbol) {
        if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) != STB_WEAK) return;
        if (LooksLikeMpi(name) && IsOurs(*slot)) found.push_back({object, slot, name});
      },
      false);
}

// dlsym passes over a symbol that is marked as a hidden first version, while the references of a library that is
// loaded later still bind to it. Before any MPI is loaded only the calls that start and end it are hidden, so that a
// program which loads MPI and then looks its functions up, as Julia does, still finds ours.
void HideFromDlsym(const LoadedObject& own, bool has_mpi) {
  constexpr ElfW(Half) kUnversioned = 1, kHiddenFirstVersion = 0x8002;
  const auto* symbols = own.Table<const ElfW(Sym)>(DT_SYMTAB);
  const auto* names = own.Table<const char>(DT_STRTAB);
  auto* versions = own.Table<ElfW(Half)>(DT_VERSYM);
  const auto [first, end] = own.DefinedSymbols();
  own.Unlock(versions, end * sizeof *versions, [&, first = first, end = end] {
    for (uint32_t i = first; i < end; i++) {
      const std::string_view name = names + symbols[i].st_name, bare = name.substr(name[0] == 'P');
      const bool starts_or_ends = StartsWith(bare, "MPI_Init") || bare == "MPI_Finalize" || bare == "MPI_Abort" ||
                                  bare == "MPI_Session_init" || bare == "MPI_Pcontrol" || bare == "mpi_init_";
      if (!starts_or_ends && !(has_mpi && StartsWith(name, "MPI"))) continue;
      versions[i] = dlsym(RTLD_NEXT, name.data()) ? kUnversioned : kHiddenFirstVersion;
    }
  });
}

[[gnu::constructor]] void HideAtLoad() { Guarded(HideWhatIsUndefined); }

}  // namespace

void HideWhatIsUndefined() {
  std::optional<LoadedObject> own;
  std::vector<WeakReference> references;
  AnyObject([&](const LoadedObject& object) {
    if (object.is_ours()) own = object;
    FindWeakReferences(object, references);
    return false;
  });
  for (const WeakReference& reference : references) {
    if (FindDefinition(reference.name)) continue;
    reference.object.Unlock(reference.slot, sizeof(void*), [&] { *reference.slot = nullptr; });
  }
  static bool had_mpi = false;
  if (!had_mpi) {
    had_mpi = dlsym(RTLD_NEXT, "MPI_Comm_rank");
    HideFromDlsym(*own, had_mpi);
  }
  dlerror();
}

}  // namespace rhpc::mpi
