#include "backend/names.h"

#include <unordered_map>

#include "base/allocation.h"
#include "base/fork_safe_mutex.h"

namespace rhpc {
namespace {

// Adds the text unless `bytes_left` is given and spent, or there is no memory.
const Text* Keep(std::string_view text, int64_t* bytes_left) {
  constexpr int64_t kBytesAround = 128;
  if (text.empty()) return nullptr;
  const std::lock_guard lock(ForkSafeMutex<Text>());
  static auto& kept = *new std::unordered_map<std::string_view, const Text*>();
  if (const auto found = kept.find(text); found != kept.end()) return found->second;
  if (bytes_left && *bytes_left < 0) return nullptr;
  if (bytes_left) *bytes_left -= text.size() + kBytesAround;
  const Text* copy = nullptr;
  IfMemoryAllows([&] {
    copy = new Text(std::string(text));
    kept[copy->value()] = copy;
  });
  return copy;
}

}  // namespace

KeptText KeepText(std::string_view text) { return reinterpret_cast<KeptText>(Keep(text, nullptr)); }

const Text* KeepRangeName(std::string_view text) {
  static int64_t bytes_left = 4 << 20;
  return Keep(text, &bytes_left);
}

int64_t StreamId(const void* handle) {
  if (!handle) return 0;
  const std::lock_guard lock(ForkSafeMutex<struct Streams>());
  static auto& ids = *new std::unordered_map<const void*, int64_t>();
  if (const auto found = ids.find(handle); found != ids.end()) return found->second;
  return IfMemoryAllows([&] { ids.emplace(handle, ids.size() + 1); }) ? ids.size() : 0;
}

}  // namespace rhpc
