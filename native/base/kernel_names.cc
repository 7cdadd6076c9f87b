#include "base/kernel_names.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace rhpc {

std::string Demangled(std::string_view symbol) {
  constexpr std::string_view kDescriptor = ".kd";
  if (symbol.size() > kDescriptor.size() && symbol.substr(symbol.size() - kDescriptor.size()) == kDescriptor) {
    symbol.remove_suffix(kDescriptor.size());
  }
  std::string name(symbol);
  // Without this test, a kernel called `f` would come out as `float`.
  if (name.rfind("_Z", 0) != 0) return name;
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), free);
  return text ? text.get() : name;
}

std::string_view Truncated(std::string_view demangled) {
  constexpr std::string_view kClosers = ")>]", kOpeners = "(<[";
  size_t end = demangled.size();
  while (end > 0) {
    const size_t bracket = kClosers.find(demangled[end - 1]);
    if (bracket == std::string_view::npos && demangled[end - 1] != ' ') break;
    int depth = 0;
    do {
      const char letter = demangled[--end];
      if (bracket != std::string_view::npos) depth += (letter == kClosers[bracket]) - (letter == kOpeners[bracket]);
    } while (depth > 0 && end > 0);
  }
  const std::string_view head = demangled.substr(0, end);
  return head.substr(head.find_last_of(" :") + 1);
}

}  // namespace rhpc
