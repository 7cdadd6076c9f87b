// without-perf COMMAND…: runs it where perf_event_open is refused.
#include <unistd.h>

#include "../../stacks/programs/refuse.h"

int main(int count, char** words) {
  refuse(SYS_perf_event_open);
  return execvp(words[1], words + 1);
}
