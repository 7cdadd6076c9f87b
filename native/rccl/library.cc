#include "rccl/library.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <string>
#include <vector>

#include "rccl_functions.h"
#include "recorder/recorder.h"
#include "stacks/memory.h"

namespace rhpc::rccl {

WrappedLibrary library(kSymbols, false);

namespace {

const void* ModuleOf(const void* address) {
  Dl_info info{};
  dladdr(address, &info);
  return info.dli_fbase;
}

// The name of a network's table of functions, if `address` is one: a name, then functions of one module.
std::string NetworkAt(const void* address) {
  const void* table[8];
  char name[32] = {};
  if (ReadCautiously(address, table, sizeof table) < sizeof table) return {};
  if (!ReadCautiously(table[0], name, sizeof name - 1) || std::strlen(name) < 2) return {};
  if (!std::all_of(table + 1, std::end(table), ModuleOf)) return {};
  std::string text(name);
  if (!std::all_of(text.begin(), text.end(), [](char letter) { return letter >= ' ' && letter <= '~'; })) return {};
  for (char& letter : text) letter = static_cast<char>(std::tolower(letter));
  return text;
}

// RCCL tells which network it chose only in its log, which is the user's. But the first such table that a communicator
// points to in the library is that network's. Nothing is assumed of the offset, and a miss gives no name.
std::string NetworkOf(const void* handle, const void* function) {
  constexpr size_t kSearchedBytes = 256 << 10, kStepBytes = 4 << 10;
  constexpr uintptr_t kLargestLibrary = uintptr_t{4} << 30;
  const void* module = ModuleOf(function);
  std::vector<const void*> words(kStepBytes / sizeof(void*));
  for (size_t at = 0; at < kSearchedBytes && words.size() == words.capacity(); at += kStepBytes) {
    words.resize(ReadCautiously(static_cast<const char*>(handle) + at, words.data(), kStepBytes) / sizeof(void*));
    for (const void* word : words) {
      const uintptr_t offset = reinterpret_cast<uintptr_t>(word) - reinterpret_cast<uintptr_t>(module);
      if (offset >= kLargestLibrary || ModuleOf(word) != module) continue;
      if (std::string name = NetworkAt(word); !name.empty()) return name;
    }
  }
  return {};
}

std::string VersionText(int code) {
  const int major_unit = code < 10000 ? 1000 : 10000;  // it grew with 2.9
  return std::to_string(code / major_unit) + '.' + std::to_string(code % major_unit / 100) + '.' +
         std::to_string(code % 100);
}

}  // namespace

bool AskShape(const void* handle, const void* caller, int& size, int& rank) {
  const auto ask = [&](Symbol symbol, int& answer) {
    const auto query = reinterpret_cast<int (*)(const void*, int*)>(library.Find(symbol, caller));
    return query && query(handle, &answer) == kSuccess;
  };
  return ask(kNcclCommCount, size) && ask(kNcclCommUserRank, rank);
}

void DescribeLibrary(const void* caller, const void* ready_handle) {
  static std::atomic<int> told{0};
  const int detail = ready_handle ? 2 : 1;
  if (told >= detail) return;
  told = detail;
  void* query = library.Find(kNcclGetVersion, caller);
  int code = 0;
  if (!query || reinterpret_cast<int (*)(int*)>(query)(&code) != kSuccess) return;
  const std::string network = ready_handle ? NetworkOf(ready_handle, query) : "";
  JsonObject info;
  info.Add("version", VersionText(code));
  if (!network.empty()) info.Add("transports", JsonList().Add(network));
  SetInfo("rccl", info.json());
}

size_t ReadCautiously(const void* address, void* into, size_t bytes) {
  const int saved_errno = errno;
  const size_t read = ReadMemory(reinterpret_cast<uintptr_t>(address), into, bytes);
  errno = saved_errno;
  return read;
}

}  // namespace rhpc::rccl
