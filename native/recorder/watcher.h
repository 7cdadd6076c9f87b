// The thread that reads /proc and /sys: the node's description once, then samples once a second. It stands apart
// because a read of a hung GPU's files can block.
#pragma once
#include <atomic>
#include <mutex>
#include <set>
#include <string>

#include "format/frame.h"
#include "process/settings.h"
#include "process/tasks.h"
#include "recorder/bell.h"

namespace rhpc {

// The one further check that the watcher makes with each sample.
void SetWatch(void (*check)());

class Watcher {
 public:
  void Start(const Variables& variables);

  // Takes a last sample. Safe in a signal handler.
  void Finish(int64_t most_ns);

  // Only the GPUs that have run a kernel of this process are sampled: a reading can wake an idle one.
  void NoteGpusUsed(const Frame& frame);

  // The app's threads at the last sample, as JSON.
  std::string threads();

  // True, once, when only the recorder's threads are left.
  bool TakeAppIsGone() { return app_is_gone_.exchange(false); }

 private:
  void Run(const Variables& variables, bool has_own_table);
  void FollowAffinity(const CpuSet& busy);

  Bell bell_;
  std::atomic<bool> finishing_{false}, ended_{false}, app_is_gone_{false};
  std::mutex lock_;
  std::string threads_;
  std::set<int> gpus_used_;
  std::string cpus_, busy_cpus_;
};

}  // namespace rhpc
