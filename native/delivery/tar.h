// Plain files as a POSIX tar stream. Failures throw std::system_error.
#pragma once
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace rhpc {

struct TarEntry {
  std::string name, path;
};

// The same files give the same bytes.
void StreamTar(const std::vector<TarEntry>& entries, const std::function<void(std::string_view)>& take);

}  // namespace rhpc
