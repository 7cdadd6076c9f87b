#include "delivery/delivery.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "delivery/private_folder.h"
#include "delivery/tar.h"
#include "process/text.h"

namespace rhpc {
namespace {

std::string HostName() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

std::vector<TarEntry> EntriesOf(const RunFolder& run, const std::string& further_ending) {
  std::vector<TarEntry> entries;
  for (const std::string& name : ListFolder(Inside(run.folder, "."))) {
    if (!EndsWith(name, kTraceEnding + further_ending)) continue;
    entries.push_back(
        {HostName() + "/" + name.substr(0, name.size() - further_ending.size()), Inside(run.folder, name)});
  }
  return entries;
}

// A node's files in the output folder.
struct Output {
  explicit Output(const RunFolder& run)
      : folder(ReadFile(Inside(run.folder, kDestinationFile))),
        partial(folder + "/." + HostName() + "-" + run.key),
        snapshot(folder + "/" + HostName() + "-" + run.key + ".snapshot.tar") {}

  std::string NewBundle() const {
    timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return folder + "/" + HostName() + "-" +
           ShortHash(partial + std::to_string(now.tv_sec) + "." + std::to_string(now.tv_nsec)) + ".tar";
  }

  std::string folder, partial, snapshot;
};

void CheckCopy(const Descriptor& file, const std::vector<TarEntry>& entries) {
  if (syscall(SYS_fsync, file.number()) != 0 && errno != EINVAL) Fail();
  // So that what is read back comes from the file system, and not from this node's cache.
  posix_fadvise(file.number(), 0, 0, POSIX_FADV_DONTNEED);
  uint64_t at = 0;
  StreamTar(entries, [&](std::string_view bytes) {
    if (ReadExactly(file, at, bytes.size()) != bytes) Fail(EIO);
    at += bytes.size();
  });
}

enum class Check { kReadBack, kNone };

void WriteTar(const std::vector<TarEntry>& entries, const Output& output, const std::string& path, Check check) {
  try {
    if (output.folder.empty()) Fail(EDESTADDRREQ);
    MakeFolders(output.folder);
    unlink(output.partial.c_str());
    const Descriptor file = Opened(output.partial, O_RDWR | O_CREAT | O_EXCL);
    uint64_t at = 0;
    StreamTar(entries, [&](std::string_view bytes) {
      WriteAt(file, at, bytes);
      at += bytes.size();
    });
    if (check == Check::kReadBack) CheckCopy(file, entries);
    if (rename(output.partial.c_str(), path.c_str()) != 0) Fail();
  } catch (const std::system_error& error) {
    unlink(output.partial.c_str());
    throw DeliveryError(error.code(), "cannot write to " + output.folder);
  }
}

}  // namespace

std::string DeliverIfFree(const RunFolder& run) {
  if (!Lock(run.folder, LOCK_EX | LOCK_NB) || StatusOf(run.folder).st_nlink == 0) return "";
  const Output output(run);
  const std::vector<TarEntry> traces = EntriesOf(run, "");
  const std::string bundle = traces.empty() ? "" : output.NewBundle();
  if (!traces.empty()) {
    WriteTar(traces, output, bundle, Check::kReadBack);
    unlink(output.snapshot.c_str());
  }
  // Traces first: whatever is left of them must still know where to go.
  for (const TarEntry& trace : traces) unlink(trace.path.c_str());
  for (const std::string& name : ListFolder(Inside(run.folder, "."))) unlink(Inside(run.folder, name).c_str());
  rmdir(Inside(run.parent, run.key).c_str());
  return bundle;
}

void PublishSnapshot(const RunFolder& run) {
  const Output output(run);
  const std::vector<TarEntry> snapshots = EntriesOf(run, kSnapshotEnding);
  if (!snapshots.empty()) WriteTar(snapshots, output, output.snapshot, Check::kNone);
}

}  // namespace rhpc
