#include "recorder/trace_file.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

namespace rhpc {
namespace {

// Process ids repeat from node to node and from run to run, so only the file system can tell that a name is free.
Descriptor CreateUnique(const std::string& stem, const Identity& identity, std::string& path) {
  bool made_folders = false;
  for (int taken = 0;;) {
    path = stem + "." + std::to_string(identity.pid);
    if (taken) path += "." + identity.host + "-" + std::to_string(taken);
    path += kTraceEnding;
    Descriptor file(path, O_WRONLY | O_CREAT | O_EXCL);
    if (file) return file;
    if (errno == EEXIST) {
      taken++;
    } else if (errno == ENOENT && !made_folders) {
      MakeFolders(FolderOf(path));
      made_folders = true;
    } else {
      Fail(errno);
    }
  }
}

}  // namespace

void TraceFile::Place(const std::string& stem, const Identity& identity) {
  if (stem == stem_) return;
  std::string path;
  Descriptor created = CreateUnique(stem, identity, path);
  if (!is_placed()) {
    const struct stat status = StatusOf(created);
    device_ = status.st_dev;
    inode_ = status.st_ino;
    file_ = std::move(created);
  } else if (rename(path_.c_str(), path.c_str()) != 0) {
    unlink(path.c_str());
    return;
  }
  stem_ = stem;
  path_ = path;
}

void TraceFile::WriteAt(uint64_t offset, std::string_view bytes) {
  CheckDescriptor();
  rhpc::WriteAt(file_, offset, bytes);
}

// Whatever needs new room comes first, and the old frames are cut before any is overwritten, so that none counts twice.
void TraceFile::Replace(std::string_view content) {
  const uint64_t before = bytes();
  try {
    if (content.size() > before) WriteAt(before, std::string(content.size() - before, '\0'));
  } catch (const std::system_error&) {
    CutTo(before);
    throw;
  }
  CutTo(content.size());
  WriteAt(0, content);
}

void TraceFile::CutTo(uint64_t bytes) {
  if (syscall(SYS_ftruncate, file_.number(), bytes) != 0) Fail();
}

uint64_t TraceFile::bytes() {
  CheckDescriptor();
  return StatusOf(file_).st_size;
}

void TraceFile::Remove() {
  if (is_placed()) unlink(path_.c_str());
}

// Where the descriptor table is the app's too, it may have closed ours and opened something else under that number.
void TraceFile::CheckDescriptor() {
  struct stat status;
  const auto is_ours = [&] {
    return syscall(SYS_fstat, file_.number(), &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
  };
  if (!is_ours()) {
    file_.Abandon();
    file_ = Descriptor(path_, O_WRONLY);
    if (!is_ours()) Fail(ENOENT);
  }
  if (status.st_nlink == 0) Fail(ENOENT);
}

}  // namespace rhpc
