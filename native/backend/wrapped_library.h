// Finds the real functions behind a family of wrappers.
//
// The loader sends every caller to the preloaded wrapper, even one whose library is private to it, as RCCL is to a
// Python extension. So the search that the loader would have made is repeated, once for each calling module: the
// global libraries after this one, then the module's own, and for a caller that has neither, any that is loaded.
#pragma once
#include <atomic>
#include <cstddef>
#include <cstdint>

#define RHPC_EXPORT extern "C" __attribute__((visibility("default")))

namespace rhpc {

class WrappedLibrary {
 public:
  // The first symbol is one that every version has. Wrappers that `stand_alone` do not look for a library twice.
  template <size_t kCount>
  constexpr WrappedLibrary(const char* const (&symbols)[kCount], bool stand_alone)
      : symbols_(symbols), count_(kCount), stand_alone_(stand_alone) {
    static_assert(kCount <= kMaxSymbols);
  }

  // Null if the caller's library lacks it, or none is loaded.
  void* Find(size_t symbol, const void* caller) {
    const auto address = reinterpret_cast<uintptr_t>(caller);
    const Binding* binding = BindingOf(address);
    return binding ? binding->functions[symbol] : BindInTurn(symbol, address);
  }

  // What dlsym should answer for `name`, having found `found`: the wrapper where it leads to the same function, and
  // null where it leads nowhere, so that a program which probes for a function learns the truth.
  void* Substitute(const char* name, void* found, const void* caller);

 private:
  static constexpr size_t kMaxSymbols = 48;

  struct Binding {
    uintptr_t start, bytes;  // of the calling module
    void* functions[kMaxSymbols];
    const Binding* next;
  };

  const Binding* BindingOf(uintptr_t caller) const {
    const Binding* binding = bindings_.load(std::memory_order_acquire);
    while (binding && __builtin_expect(caller - binding->start >= binding->bytes, false)) binding = binding->next;
    return binding;
  }

  [[gnu::cold]] void* BindInTurn(size_t symbol, uintptr_t caller);
  void* Bind(size_t symbol, uintptr_t caller);
  void Fill(Binding& binding, void* handle) const;
  void FillFromModule(Binding& binding, const char* path) const;

  const char* const* symbols_;
  size_t count_;
  bool stand_alone_;
  std::atomic<const Binding*> bindings_{nullptr};
  std::atomic<bool> is_binding_{false};
};

// The dlsym that the program would have called without this library.
using LookUp = void* (*)(void* handle, const char* name);
LookUp NextLookUp();

}  // namespace rhpc
