#include "recorder/disk_share.h"

#include <fcntl.h>
#include <sys/quota.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "process/files.h"
#include "process/rare_calls.h"

namespace rhpc {
namespace {

constexpr uint64_t kReservedBytes = 1 << 20, kReservedFiles = 64;

// What stays free, as a multiple of what all traces hold.
constexpr uint64_t kFreeForDetail = 8, kFreeAtLeast = 2;

struct Room {
  uint64_t bytes = UINT64_MAX, files = UINT64_MAX;
};

uint64_t Less(uint64_t from, uint64_t taken) { return from - std::min(from, taken); }

// Passing a soft limit starts a period of grace, after which the app's writes fail.
uint64_t LeftUnder(uint64_t soft, uint64_t hard, uint64_t used) {
  const uint64_t limit = soft > used || !hard ? soft : hard;
  return limit ? Less(limit, used) : UINT64_MAX;
}

// Lustre, GPFS and NFS do not answer this. Their project quotas show in statfs.
void LimitByQuota(const Descriptor& folder, int type, unsigned id, Room& room) {
  constexpr uint64_t kBlockBytes = 1024;
  dqblk quota{};
  if (RareCall(kQuotactlFd, folder.number(), QCMD(Q_GETQUOTA + 0u, type), id, &quota) != 0) return;
  room.bytes = std::min(room.bytes, LeftUnder(quota.dqb_bsoftlimit * kBlockBytes, quota.dqb_bhardlimit * kBlockBytes,
                                              quota.dqb_curspace));
  room.files = std::min(room.files, LeftUnder(quota.dqb_isoftlimit, quota.dqb_ihardlimit, quota.dqb_curinodes));
}

// A file system that does not count blocks or files reports none.
Room RoomIn(const Descriptor& folder) {
  Room room;
  struct statfs disk {};
  if (!folder || syscall(SYS_fstatfs, folder.number(), &disk) != 0) return room;
  if (disk.f_blocks) room.bytes = disk.f_bavail * (disk.f_frsize ? disk.f_frsize : disk.f_bsize);
  if (disk.f_files) room.files = disk.f_ffree;
  const struct stat status = StatusOf(folder);
  LimitByQuota(folder, USRQUOTA, geteuid(), room);
  LimitByQuota(folder, GRPQUOTA, status.st_mode & S_ISGID ? status.st_gid : getegid(), room);
  return room;
}

}  // namespace

void DiskShare::LimitTo(const DiskShare& other) {
  if (other.detail_bytes < detail_bytes) reason = other.reason;
  detail_bytes = std::min(detail_bytes, other.detail_bytes);
  most_bytes = std::min(most_bytes, other.most_bytes);
  traces = std::min(traces, other.traces);
}

DiskShare MeasureDiskShare(std::string folder, uint64_t ranks) {
  Descriptor nearest;
  while (!(nearest = Descriptor(folder + "/", O_PATH)) && FolderOf(folder) != folder) folder = FolderOf(folder);
  const Room room = RoomIn(nearest);
  const uint64_t bytes = Less(room.bytes, kReservedBytes), files = Less(room.files, kReservedFiles);
  DiskShare share{bytes / kFreeForDetail / ranks, std::max(DiskShare::kLeastBytes, bytes / kFreeAtLeast / ranks),
                  std::min(bytes / DiskShare::kLeastBytes, files) / (kFreeAtLeast + 1)};
  rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0) {
    share.LimitTo({limit.rlim_cur, limit.rlim_cur, UINT64_MAX, "file size limit"});
  }
  return share;
}

}  // namespace rhpc
