// The one place where a trace's bytes meet a file system. Failures throw std::system_error.
#pragma once
#include <sys/stat.h>

#include <string>
#include <string_view>

#include "process/files.h"
#include "process/identity.h"

namespace rhpc {

class TraceFile {
 public:
  // Creates the file, or moves it, under a name that starts with `stem` and that no other process has.
  void Place(const std::string& stem, const Identity& identity);

  void WriteAt(uint64_t offset, std::string_view bytes);
  void Replace(std::string_view content);
  void Remove();
  uint64_t bytes();

  bool is_placed() const { return !path_.empty(); }
  const std::string& path() const { return path_; }

 private:
  void CheckDescriptor();
  void CutTo(uint64_t bytes);

  std::string stem_, path_;
  Descriptor file_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

}  // namespace rhpc
