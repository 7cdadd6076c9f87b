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
  // Catches up with the loader.
  void Refresh();

  // Null unless the address is in a binary's code. Both last until the next call of Refresh or RuleAt.
  const Module* ModuleAt(uintptr_t address) const;
  const UnwindRule* RuleAt(uintptr_t address);

  // A large binary's tables are read from its file, since in memory each look would add 64 kB to the process's resident
  // size. Only a thread with descriptors of its own may leave those open.
  void CloseFiles() { files_.clear(); }

 private:
  const Descriptor& FileOf(const Module& module);

  uint64_t changes_ = 0;
  std::vector<Module> modules_;
  std::map<uintptr_t, Descriptor> files_;  // by the module's start; not open if it is of no use
  std::map<uintptr_t, UnwindRule> rules_;  // by `to`
};

}  // namespace rhpc
