#include "recorder/sites.h"

#include <algorithm>

#include "recorder/info.h"

namespace rhpc {
namespace {

constexpr size_t kMostSites = 4096, kMostModules = 4096;

JsonObject LibraryJson(const Module& module) {
  const char* build_id = module.build_id.empty() ? nullptr : module.build_id.c_str();
  return JsonObject().Add("path", module.path).Add("build_id", build_id);
}

}  // namespace

void Sites::Refresh() {
  const uint64_t changes = ModuleChanges();
  if (changes == module_changes_) return;
  module_changes_ = changes;
  modules_ = LoadedModules();
  Forget();
  const size_t listed = ever_loaded_.size();
  for (const Module& module : modules_) {
    const bool is_new = std::none_of(ever_loaded_.begin(), ever_loaded_.end(),
                                     [&](const Module& other) { return other.path == module.path; });
    if (is_new && ever_loaded_.size() < kMostModules) ever_loaded_.push_back(module);
  }
  if (ever_loaded_.size() > listed) SetInfo("libraries", JsonList(ever_loaded_, LibraryJson).json());
}

const Text& Sites::Find(uintptr_t address) {
  if (address & kIsText) return *reinterpret_cast<const Text*>(address & ~kIsText);
  if (const auto found = known_.find(address); found != known_.end()) return found->second;
  Refresh();
  if (known_.size() >= kMostSites) Forget();
  const auto module = std::find_if(modules_.begin(), modules_.end(),
                                   [&](const Module& each) { return address >= each.begin && address < each.end; });
  if (module == modules_.end()) return known_[address];
  return known_[address] = Text(module->NameAddress(address));
}

void Sites::Forget() {
  recent_ = {};
  known_.clear();
}

}  // namespace rhpc
