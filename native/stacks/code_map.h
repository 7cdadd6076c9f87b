// The binaries in this process, and the unwinding rules that have been read from them. For one thread at a time.
#pragma once
#include <map>
#include <vector>

#include "process/files.h"
#include "process/modules.h"
#include "stacks/unwind_rule.h"

namespace rhpc {

class CodeMap {
 public:
  // A thread with descriptors of its own reads a large binary's tables from its file. In memory, each look would
  // add 64 kB to the process's resident size.
  explicit CodeMap(bool may_keep_files) : may_keep_files_(may_keep_files) {}

  // Catches up with the loader.
  void Refresh();

  // Null unless the address is in a binary's code. Both last until the next call of Refresh or RuleAt.
  const Module* ModuleAt(uintptr_t address) const;
  const UnwindRule* RuleAt(uintptr_t address);

 private:
  const Descriptor& FileOf(const Module& module);

  const bool may_keep_files_;
  uint64_t changes_ = 0;
  std::vector<Module> modules_;
  std::map<uintptr_t, Descriptor> files_;  // by the module's start; not open if it is of no use
  std::map<uintptr_t, UnwindRule> rules_;  // by `to`
};

}  // namespace rhpc
