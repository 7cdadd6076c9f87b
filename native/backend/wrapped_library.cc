#include "backend/wrapped_library.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <new>
#include <string_view>

#include "recorder/bell.h"
#include "recorder/keep_errno.h"

namespace rhpc {
namespace {

// Nothing here needs the heap: a call must be passed on even when our memory has run out.
struct Module {
  char path[PATH_MAX];  // empty for the program
  uintptr_t start, end;
};

// By its place in the order of loading. False past the last.
bool FindModule(size_t place, Module& module) {
  std::pair<size_t, Module&> wanted{place, module};
  return dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* data) {
        auto& [before, module] = *static_cast<decltype(wanted)*>(data);
        if (before-- > 0) return 0;
        module.path[std::string_view(info->dlpi_name).copy(module.path, sizeof module.path - 1)] = '\0';
        module.start = UINTPTR_MAX, module.end = 0;
        for (const auto* segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
          if (segment->p_type != PT_LOAD) continue;
          module.start = std::min<uintptr_t>(module.start, info->dlpi_addr + segment->p_vaddr);
          module.end = std::max<uintptr_t>(module.end, info->dlpi_addr + segment->p_vaddr + segment->p_memsz);
        }
        return 1;
      },
      &wanted);
}

Dl_info ModuleOf(const void* address) {
  Dl_info info{};
  dladdr(address, &info);
  return info;
}

Dl_info OwnModule() { return ModuleOf(reinterpret_cast<void*>(&FindModule)); }

bool IsOwn(const void* function) { return ModuleOf(function).dli_fbase == OwnModule().dli_fbase; }

void* Wrapper(const char* name) {
  void* self = dlopen(OwnModule().dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return self ? NextLookUp()(self, name) : nullptr;
}

}  // namespace

// dlopen calls malloc, which reserves 64 MB for each new thread, so threads that come together leave it to one. They
// wait only for a while, since one of them may hold the loader's lock.
void* WrappedLibrary::BindInTurn(size_t symbol, uintptr_t caller) {
  const KeepErrno keep_errno;
  constexpr int kMostNaps = 500;
  for (int naps = 0; naps < kMostNaps && is_binding_.exchange(true); naps++) {
    Sleep(kSecond / 1000);
    if (const Binding* binding = BindingOf(caller)) return binding->functions[symbol];
  }
  const Binding* binding = BindingOf(caller);
  void* const function = binding ? binding->functions[symbol] : Bind(symbol, caller);
  is_binding_ = false;
  return function;
}

void* WrappedLibrary::Bind(size_t symbol, uintptr_t caller) {
  constexpr uintptr_t kPage = 4096;
  Binding binding{caller & -kPage, kPage, {}, nullptr};  // code made at run time is in no module
  Fill(binding, RTLD_NEXT);
  Module module;
  for (size_t place = 0; FindModule(place, module); place++) {
    if (caller < module.start || caller >= module.end) continue;
    binding.start = module.start;
    binding.bytes = module.end - module.start;
    FillFromModule(binding, module.path);
  }
  for (size_t place = 0; !binding.functions[0] && FindModule(place, module); place++) {
    FillFromModule(binding, module.path);
  }
  // The functions are kept, so their library must outlive a dlclose.
  if (binding.functions[0]) dlopen(ModuleOf(binding.functions[0]).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (auto* kept = binding.functions[0] || stand_alone_ ? new (std::nothrow) Binding(binding) : nullptr) {
    while (!bindings_.compare_exchange_weak(kept->next, kept, std::memory_order_acq_rel)) continue;
  }
  dlerror();
  return binding.functions[symbol];
}

void WrappedLibrary::FillFromModule(Binding& binding, const char* path) const {
  void* handle = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (!handle) return;
  if (NextLookUp()(handle, symbols_[0])) Fill(binding, handle);
  dlclose(handle);
}

void WrappedLibrary::Fill(Binding& binding, void* handle) const {
  for (size_t i = 0; i < count_; i++) {
    if (binding.functions[i]) continue;
    void* function = NextLookUp()(handle, symbols_[i]);
    if (function && (handle == RTLD_NEXT || !IsOwn(function))) binding.functions[i] = function;
  }
}

void* WrappedLibrary::Substitute(const char* name, void* found, const void* caller) {
  const auto named = [name](const char* symbol) { return std::strcmp(symbol, name) == 0; };
  const size_t symbol = std::find_if(symbols_, symbols_ + count_, named) - symbols_;
  if (symbol == count_) return found;
  void* real = Find(symbol, caller);
  if (IsOwn(found)) return real || stand_alone_ ? found : nullptr;
  void* wrapper = found == real ? Wrapper(name) : nullptr;
  dlerror();
  return wrapper ? wrapper : found;
}

}  // namespace rhpc
