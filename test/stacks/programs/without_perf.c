// without_perf PROGRAM…: runs it as in a container that refuses perf_event_open.
#include <unistd.h>

#include "refuse.h"

int main(int count, char** words) {
  refuse(SYS_perf_event_open);
  return count > 1 && execv(words[1], words + 1);
}
