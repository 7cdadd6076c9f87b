// Two threads launch 1,000 kernels and copies each, across a flush. A kernel that never ends comes before the last.
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <thread>

#include "stand_in.h"

static void Work() {
  for (int step = 0; step < 1000; step++) {
    nvtxRangePushA("step");
    StandInUpload(64);
    StandInLaunch("_Z5saxpyPf", true);
    nvtxRangePop();
    usleep(800);
  }
}

int main() {
  StandInStart();
  // NVTX orders its own start between threads in a way that ThreadSanitizer does not see.
  nvtxMarkA("start");
  std::thread other(Work);
  Work();
  other.join();
  StandInLaunch("endless", false);
  StandInLaunch("last", true);
}
