// Preloaded, it stands in for a system that misbehaves:
//   SHIM_DISK=stuck|full     while the file `trouble` exists, writes wait or fail
//   SHIM_QUOTA=BYTES         no file grows past that, and nothing tells of it before, as on Lustre
//   SHIM_QUOTA_LEFT=KB       the kernel tells of a user's quota with that much left
//   SHIM_SHARED_DESCRIPTORS  a thread cannot have descriptors of its own; `old` lacks only close_range
//   SHIM_DRIFT               the boot clock is 200 days on, and runs 2% fast
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/quota.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int is(const char* variable, const char* value) { return getenv(variable) && !strcmp(getenv(variable), value); }

static long fail(int error) {
  errno = error;
  return -1;
}

long syscall(long number, ...) {
  static long (*next)(long, ...);
  if (!next) next = dlsym(RTLD_NEXT, "syscall");
  va_list list;
  va_start(list, number);
  long values[6];
  for (int i = 0; i < 6; i++) values[i] = va_arg(list, long);
  va_end(list);
  while (number == SYS_pwrite64 && getenv("SHIM_DISK") && access("trouble", F_OK) == 0) {
    if (is("SHIM_DISK", "full")) return fail(ENOSPC);
    usleep(10000);
  }
  if (number == SYS_pwrite64 && getenv("SHIM_QUOTA") && values[2] + values[3] > atol(getenv("SHIM_QUOTA"))) {
    return fail(EDQUOT);
  }
  if (number == SYS_quotactl_fd && getenv("SHIM_QUOTA_LEFT") && (values[1] & SUBCMDMASK) == USRQUOTA) {
    *(struct dqblk*)values[3] = (struct dqblk){.dqb_bhardlimit = 1 << 30,
                                               .dqb_bsoftlimit = 1000 + atol(getenv("SHIM_QUOTA_LEFT")),
                                               .dqb_curspace = 1000 * 1024};
    return 0;
  }
  if (number == SYS_close_range && getenv("SHIM_SHARED_DESCRIPTORS")) return fail(ENOSYS);
  if (number == SYS_unshare && is("SHIM_SHARED_DESCRIPTORS", "1")) return fail(EPERM);
  return next(number, values[0], values[1], values[2], values[3], values[4], values[5]);
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  static int (*next)(clockid_t, struct timespec*);
  static int drifts;
  if (!next) {
    drifts = getenv("SHIM_DRIFT") != NULL;
    next = dlsym(RTLD_NEXT, "clock_gettime");
  }
  const int result = next(clock, time);
  if (clock != CLOCK_BOOTTIME || !drifts) return result;
  const long long second = 1000000000, real = time->tv_sec * second + time->tv_nsec;
  const long long skewed = real + 200 * 86400 * second + real / 50;
  time->tv_sec = skewed / second;
  time->tv_nsec = skewed % second;
  return result;
}
