// Keeps one perf event open until its input ends.
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
  struct perf_event_attr event = {
      .type = PERF_TYPE_SOFTWARE, .size = sizeof event, .config = PERF_COUNT_SW_TASK_CLOCK, .exclude_kernel = 1};
  char byte;
  return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0 || read(STDIN_FILENO, &byte, 1) != 0;
}
