// Opening a file of /proc or /sys costs more than reading it, so a thread that reads the same ones again and again
// keeps them open.
#pragma once
#include <map>
#include <string>

#include "process/files.h"

namespace rhpc {

// While it lives, `ReadFile` goes through it on the thread that made it, which must have its own descriptor table.
class KeptFiles {
 public:
  KeptFiles();
  ~KeptFiles();

  // Null on other threads.
  static KeptFiles* Current();

  // Null if it cannot be opened, or there is no room for it.
  const Descriptor* Open(const std::string& path);
  void Close(const std::string& path) { files_.erase(path); }

  // Call it after each round of readings. Now and then it closes all, for the sake of those that are read no more.
  void EndRound();

 private:
  std::map<std::string, Descriptor> files_;
  size_t most_ = 0;
  int rounds_ = 0;
};

}  // namespace rhpc
