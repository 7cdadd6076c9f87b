#include "mpi/routing.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "backend/wrapped_library.h"
#include "mpi/destinations.h"
#include "mpi/symbols.h"
#include "mpi/unseen.h"
#include "recorder/keep_errno.h"
#include "recorder/lifecycle.h"

namespace rhpc::mpi {
namespace {

// ObjectsAdded() when all had last been routed. 0 until this library's constructor has run.
std::atomic<uint64_t> routed_up_to{0};

// See native/entry/loading.cc.
constexpr char kProbe[] = "__cxa_finalize";
void* global_probe = nullptr;

// Those before it are not new.
size_t FirstUnrouted(const Scopes& scopes) {
  return scopes.size() - std::min<uint64_t>(ObjectsAdded() - routed_up_to, scopes.size() - ObjectsAtStart());
}

// Whether the object looks names up in its own scope first, as under RTLD_DEEPBIND.
bool BindsDeeply(const LoadedObject& object) {
  bool deeply = false;
  object.ForEachReference(
      [&](void** slot, const char* name, const auto&) {
        if (std::strcmp(name, kProbe) == 0) deeply = *slot != global_probe;
      },
      false);
  return deeply;
}

struct Reference {
  LoadedObject object;
  void** slot;
  unsigned symbol;
  void* local;  // the definition in its own scope
  bool deep;
  void* global = nullptr;

  void* Alone() const { return local && (deep || !global) ? local : global; }
};

// It has not been called yet, and leads to the loader.
bool IsLazy(const LoadedObject& object, void** slot, const char* name) {
  return object.Contains(*slot) && *slot != object.Definition(name);
}

bool Redirect(const LoadedObject& object, void** slot, void* destination) {
  return object.Unlock(slot, sizeof *slot, [&] { __atomic_store_n(slot, destination, __ATOMIC_RELAXED); });
}

void AddReferences(Scopes& scopes, size_t place, size_t root, std::vector<Reference>& references) {
  const LoadedObject& object = scopes[place];
  const bool deep = BindsDeeply(object);
  object.ForEachReference([&](void** slot, const char* name, const auto&) {
    if (deep && std::strcmp(name, "dlsym") == 0) Redirect(object, slot, reinterpret_cast<void*>(&dlsym));
    const unsigned symbol = LooksLikeMpi(name) ? SymbolNamed(name) : kSymbolCount;
    if (symbol == kSymbolCount) return;
    void* const local = scopes.Find(root, name);
    const bool is_lazy = IsLazy(object, slot, name);
    const bool passes_by = local && (*slot == local || (deep && is_lazy));
    const bool comes_to_us = is_lazy ? !IsDefinedBeforeUs(scopes, name) : IsOurs(*slot);
    if (passes_by || comes_to_us) references.push_back({object, slot, symbol, local, passes_by || deep});
  });
}

// Those of `root`, and of the objects that were loaded for it.
void AddReferencesFrom(Scopes& scopes, size_t root, std::vector<Reference>& references) {
  for (const size_t place : scopes.ScopeOf(root)) {
    if (place >= root) AddReferences(scopes, place, root, references);
  }
}

// If their objects `have_run`, calls may already have passed us by.
void Route(std::vector<Reference>& references, bool have_run) {
  if (references.empty()) return;
  for (Reference& reference : references) reference.global = dlsym(RTLD_NEXT, kSymbols[reference.symbol]);
  dlerror();
  bool missed = false;
  WithScopes([&](Scopes& scopes) {
    for (const Reference& reference : references) {
      const auto& [object, slot, symbol, local, deep, global] = reference;
      void* const alone = reference.Alone();
      void* const destination = alone ? DestinationOf(scopes, symbol, alone) : *slot;
      if (destination == *slot) continue;
      const bool may_have_passed_by = *slot == local;
      const bool done = Redirect(object, slot, destination);
      missed |= IsOurs(destination) && deep && (!done || (have_run && may_have_passed_by));
    }
  });
  if (missed)
    NoteMpiPassesBy("a library that was loaded with RTLD_DEEPBIND may have made MPI calls that are not recorded");
}

// Some objects never tell that they are being loaded, and none does in a program that was built with -pg.
void RouteLate(const link_map* opened) {
  static std::atomic<uintptr_t> last{0};
  const uint64_t added = ObjectsAdded();
  const uintptr_t occasion = reinterpret_cast<uintptr_t>(opened) + added;
  if (added == routed_up_to || last.exchange(occasion) == occasion) return;
  std::vector<Reference> references;
  WithScopes([&](Scopes& scopes) {
    const size_t root = scopes.PlaceOf(opened->l_ld);
    if (root >= FirstUnrouted(scopes) && root < scopes.size()) AddReferencesFrom(scopes, root, references);
  });
  Route(references, true);
}

// The program can only reach into a namespace through dlsym. Its MPI has a C library of its own, and we are not there.
bool IsInOtherNamespace(void* handle) {
  Lmid_t space = LM_ID_BASE;
  if (dlinfo(handle, RTLD_DI_LMID, &space) != 0 || space == LM_ID_BASE) return false;
  if (NextLookUp()(handle, "PMPI_Comm_rank")) {
    NoteMpiPassesBy("an MPI library was loaded with dlmopen, so its calls are not recorded; load it with dlopen");
  }
  return true;
}

void* AnswerOnHandle(void* handle, const char* name) {
  if (IsInOtherNamespace(handle)) return nullptr;
  link_map* opened = nullptr;
  if (dlinfo(handle, RTLD_DI_LINKMAP, &opened) == 0) RouteLate(opened);
  const unsigned symbol = LooksLikeMpi(name) ? SymbolNamed(name) : kSymbolCount;
  void* answer = symbol == kSymbolCount ? nullptr : NextLookUp()(handle, name);
  if (answer) WithScopes([&](Scopes& scopes) { answer = DestinationOf(scopes, symbol, answer); });
  return answer;
}

void* AnswerByDefault(const char* name, const void* caller) {
  const unsigned symbol = SymbolNamed(name);
  if (symbol == kSymbolCount || WasLoadedAtStart(caller)) return nullptr;
  void *global = dlsym(RTLD_NEXT, name), *answer = nullptr;
  dlerror();
  WithScopes([&](Scopes& scopes) {
    const size_t place = scopes.PlaceOf(caller);
    if (place == scopes.size() || IsDefinedBeforeUs(scopes, name)) return;
    const Reference reference{scopes[place], nullptr, symbol, scopes.Find(place, name), BindsDeeply(scopes[place]),
                              global};
    if (void* alone = reference.Alone()) answer = DestinationOf(scopes, symbol, alone);
  });
  return answer;
}

// Other libraries' constructors run before ours, and may have loaded some.
void RouteEarlyObjects() {
  global_probe = dlsym(RTLD_DEFAULT, kProbe);
  std::vector<Reference> references;
  WithScopes([&](Scopes& scopes) {
    NoteStart(scopes);
    for (size_t root = ObjectsAtStart(); root < scopes.size(); root++) {
      if (scopes.RootOf(root, ObjectsAtStart()) == root) AddReferencesFrom(scopes, root, references);
    }
    routed_up_to = ObjectsAdded();
  });
  Route(references, true);
}

[[gnu::constructor]] void RouteAtLoad() { Guarded(RouteEarlyObjects); }

}  // namespace

void RouteNewObjects(const void* address) {
  if (!routed_up_to || routed_up_to == ObjectsAdded()) return;
  const KeepErrno keep_errno;
  Guarded([address] {
    std::vector<Reference> references;
    WithScopes([&](Scopes& scopes) {
      const size_t place = scopes.PlaceOf(address), first = FirstUnrouted(scopes);
      if (place < first || place == scopes.size()) return;
      routed_up_to = ObjectsAdded();
      AddReferencesFrom(scopes, scopes.RootOf(place, first), references);
    });
    Route(references, false);
  });
}

void* RouteLookUp(void* handle, const char* name, const void* caller) {
  if (!routed_up_to) return nullptr;
  const KeepErrno keep_errno;
  void* answer = nullptr;
  Guarded([&] { answer = handle == RTLD_DEFAULT ? AnswerByDefault(name, caller) : AnswerOnHandle(handle, name); });
  return answer;
}

}  // namespace rhpc::mpi
