#include "stacks/code_map.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/fork_safe_mutex.h"
#include "stacks/memory.h"

namespace rhpc {
namespace {

constexpr size_t kMostRules = 4096, kLargeModuleBytes = 4 << 20;

bool ReadFromFile(const Descriptor& file, uint64_t offset, void* into, size_t bytes) {
  return syscall(SYS_pread64, file.number(), into, bytes, offset) == static_cast<long>(bytes);
}

// The first bytes hold the layout and the build id.
bool IsStillTheFileOf(const Module& module, const Descriptor& file) {
  char loaded[1024], stored[sizeof loaded];
  return ReadMemory(module.begin, loaded, sizeof loaded) == sizeof loaded &&
         ReadFromFile(file, 0, stored, sizeof stored) && std::memcmp(loaded, stored, sizeof loaded) == 0;
}

}  // namespace

void CodeMap::Refresh() {
  // A child would inherit the loader's lock, and nobody to release it.
  const std::lock_guard guard(ForkSafeMutex<CodeMap>());
  const uint64_t changes = ModuleChanges();
  if (changes == changes_) return;
  std::vector<Module> modules = LoadedModules();
  std::sort(modules.begin(), modules.end(), [](const Module& a, const Module& b) { return a.begin < b.begin; });
  const bool only_additions = changes - changes_ == modules.size() - modules_.size();
  if (!only_additions) rules_.clear(), files_.clear();
  modules_ = std::move(modules);
  changes_ = changes;
}

const Module* CodeMap::ModuleAt(uintptr_t address) const {
  const auto next = std::upper_bound(modules_.begin(), modules_.end(), address,
                                     [](uintptr_t wanted, const Module& module) { return wanted < module.begin; });
  return next != modules_.begin() && address >= next[-1].code_begin && address < next[-1].code_end ? &next[-1]
                                                                                                   : nullptr;
}

const UnwindRule* CodeMap::RuleAt(uintptr_t address) {
  if (const auto known = rules_.upper_bound(address); known != rules_.end() && known->second.from <= address) {
    return &known->second;
  }
  const Module* module = ModuleAt(address);
  if (!module) return nullptr;
  const Descriptor& file = FileOf(*module);
  const Module::Segment& segment = module->unwind_segment;
  const auto read = [&](uintptr_t from, void* into, size_t bytes) {
    if (!file || from - segment.address >= segment.bytes) return ReadMemory(from, into, bytes) == bytes;
    return ReadFromFile(file, from - segment.address + segment.file_offset, into, bytes);
  };
  const UnwindRule none{0, address, address + 1, UnwindRule::kUnknown, 0, false, 0, {}};
  const UnwindRule rule = FindUnwindRule(read, module->unwind_index, address).value_or(none);
  if (rules_.size() == kMostRules) rules_.clear();
  return &(rules_[rule.to] = rule);
}

const Descriptor& CodeMap::FileOf(const Module& module) {
  const auto [entry, is_new] = files_.try_emplace(module.begin);
  if (is_new && module.end - module.begin > kLargeModuleBytes) {
    if (Descriptor file(module.path, O_RDONLY); file && IsStillTheFileOf(module, file)) entry->second = std::move(file);
  }
  return entry->second;
}

}  // namespace rhpc
