// Return addresses as `MODULE+0xOFFSET`, and the list of the modules that they name.
#pragma once
#include <array>
#include <unordered_map>

#include "format/frame.h"
#include "process/modules.h"

namespace rhpc {

class Sites {
 public:
  // Stands for a return address whose text is made already, and lasts for ever.
  static const void* OfText(const Text& text) {
    return reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(&text) | kIsText);
  }

  // The reverse, for any thread. Empty for a plain return address.
  static std::string_view TextOf(const void* site) {
    const auto address = reinterpret_cast<uintptr_t>(site);
    return address & kIsText ? reinterpret_cast<const Text*>(address & ~kIsText)->value() : std::string_view();
  }

  const Text& Of(const void* return_address) {
    const auto address = reinterpret_cast<uintptr_t>(return_address);
    Recent& recent = recent_[address * 0x9E3779B97F4A7C15u >> (64 - kRecentBits)];
    if (__builtin_expect(recent.address != address, false)) recent = {address, &Find(address)};
    return *recent.text;
  }

  // Catches up with the loader, and puts every module seen so far in the process's info.
  void Refresh();

 private:
  static constexpr uintptr_t kIsText = uintptr_t{1} << 63;
  static constexpr int kRecentBits = 9;
  struct Recent {
    uintptr_t address = UINTPTR_MAX;
    const Text* text = nullptr;
  };

  [[gnu::cold]] const Text& Find(uintptr_t address);
  void Forget();

  std::array<Recent, 1 << kRecentBits> recent_{};
  std::unordered_map<uintptr_t, Text> known_;
  std::vector<Module> modules_;
  std::vector<Module> ever_loaded_;
  uint64_t module_changes_ = 0;
};

}  // namespace rhpc
