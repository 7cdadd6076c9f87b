// A forked child inherits the SDK's exit handler, which waits for the parent's kernels and copies. They never end in
// the child, and the signals that it waits on are not even mapped there. So the child ends before that handler runs.
// Handlers run latest first: the child keeps those that were added since the SDK's first report, and skips the rest.
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "rocprofiler/back_end.h"

namespace rhpc::rocprofiler {
namespace {

pid_t parent;

void EndChild(int status, void*) {
  if (getpid() == parent) return;
  fflush(nullptr);
  _exit(status);
}

}  // namespace

void SpareForkedChildren() { [[maybe_unused]] static const int once = on_exit(EndChild, nullptr); }

void WatchForks(bool counting) {
  parent = getpid();
  // Counting makes state as it goes, whose end waits for a thread that the child lacks.
  const auto spare_from_all = [] { [[maybe_unused]] static const int once = on_exit(EndChild, nullptr); };
  pthread_atfork(counting ? spare_from_all : SpareForkedChildren, nullptr, nullptr);
}

}  // namespace rhpc::rocprofiler
