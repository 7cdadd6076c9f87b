#include "rccl/titles.h"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "process/secrets.h"
#include "rccl/library.h"

namespace rhpc::rccl {
namespace {

using Address = const char*;

std::string TextAt(Address address) {
  char text[256] = {};
  ReadCautiously(address, text, sizeof text - 1);
  return text;
}

// Fewer where the memory ends.
std::vector<Address> WordsAt(const void* address, size_t count) {
  std::vector<Address> words(count);
  words.resize(ReadCautiously(address, words.data(), count * sizeof(Address)) / sizeof(Address));
  return words;
}

// Null if it cannot be read.
Address WordAt(Address base, intptr_t index) {
  constexpr uintptr_t kLowest = 1 << 16;
  const auto at = reinterpret_cast<uintptr_t>(base);
  Address word = nullptr;
  if (at >= kLowest && at % sizeof word == 0) {
    ReadCautiously(reinterpret_cast<Address>(at + index * sizeof word), &word, sizeof word);
  }
  return word;
}

// By the C++ ABI, the type's record lies before an object's table of virtual functions, and its second word is the
// name.
bool IsOfType(Address object, std::string_view mangled) {
  const Address name = WordAt(WordAt(WordAt(object, 0), -1), 1);
  return name && TextAt(name) == mangled;
}

// `ncclConfig_t` starts with its own size and a magic number, and has `commName` from NCCL 2.27.
std::string CommName(const void* config) {
  constexpr size_t kWordOfName = 6;
  constexpr uint32_t kMagic = 0xcafebeef;
  const std::vector<Address> words = WordsAt(config, kWordOfName + 1);
  const auto number = [&](size_t at) { return reinterpret_cast<uintptr_t>(words[at]); };
  const bool has_name = words.size() > kWordOfName && number(0) / sizeof(Address) > kWordOfName &&
                        static_cast<uint32_t>(number(1)) == kMagic;
  return has_name ? TextAt(words[kWordOfName]) : "";
}

// The options of a PyTorch group, if `config` is part of them.
Address OptionsAround(const void* config) {
  constexpr size_t kMostBytesBefore = 512;
  for (size_t before = sizeof(Address); before <= kMostBytesBefore; before += sizeof(Address)) {
    const auto options = reinterpret_cast<Address>(reinterpret_cast<uintptr_t>(config) - before);
    if (IsOfType(options, "N4c10d16ProcessGroupNCCL7OptionsE")) return options;
  }
  return nullptr;
}

// One of a group's strings starts its log lines: `[PG ID 2 PG GUID 5(description) Rank 0] `.
std::string DescriptionAmong(const std::vector<Address>& members) {
  for (const Address member : members) {
    const std::string text = TextAt(member);
    if (text.rfind("[PG ", 0) != 0) continue;
    const size_t open = text.find('('), close = text.rfind(") Rank ");
    return open < close && close != std::string::npos ? text.substr(open + 1, close - open - 1) : "";
  }
  return "";
}

// PyTorch does not tell the library its group. But the group's method is among our callers, so the stack holds its
// address, and it alone points to those options. No offset is assumed, and a miss gives no name.
std::string PyTorchGroup(const void* config) {
  constexpr size_t kStackWords = 2048, kGroupWords = 512;
  const Address options = OptionsAround(config);
  if (!options) return "";
  for (const Address word : WordsAt(__builtin_frame_address(0), kStackWords)) {
    if (!IsOfType(word, "N4c10d16ProcessGroupNCCLE")) continue;
    const std::vector<Address> members = WordsAt(word, kGroupWords);
    // Past its end may lie another group.
    const auto end = std::find(members.begin() + !members.empty(), members.end(), WordAt(word, 0));
    if (std::find(members.begin(), end, options) != end) return DescriptionAmong({members.begin(), end});
  }
  return "";
}

}  // namespace

std::string TitleIn(const void* config) {
  if (!config) return "";
  const std::string name = CommName(config);
  return MaskText(name.empty() ? PyTorchGroup(config) : name);
}

}  // namespace rhpc::rccl
