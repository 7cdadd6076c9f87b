// Makes a system call fail, as the default rules of a container do, or kill the process, as systemd's do.
#pragma once
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void forbid(const char* how, const char* name) {
  const long call = !strcmp(name, "perf_event_open")    ? SYS_perf_event_open
                    : !strcmp(name, "process_vm_readv") ? SYS_process_vm_readv
                    : !strcmp(name, "sched_setattr")    ? SYS_sched_setattr
                    : !strcmp(name, "close_range")      ? 436
                                                        : 443;  // quotactl_fd
  const unsigned answer = strcmp(how, "kill") ? SECCOMP_RET_ERRNO | EPERM : SECCOMP_RET_KILL_PROCESS;
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, answer),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) != 0) exit(6);
}
