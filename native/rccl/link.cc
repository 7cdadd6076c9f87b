#include "rccl/link.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "process/settings.h"
#include "recorder/lifecycle.h"
#include "recorder/unseen.h"

namespace rhpc::rccl {

std::atomic<bool> any_non_blocking{false};

namespace {

struct Launch {
  const void* handle;
  int64_t link;
  bool returned;
};

std::mutex mutex;
std::atomic<int64_t> next_block{0};

std::vector<Launch>& outstanding() {
  static std::vector<Launch> launches;
  return launches;
}

template <typename Predicate>
void Remove(Predicate predicate) {
  outstanding().erase(std::remove_if(outstanding().begin(), outstanding().end(), predicate), outstanding().end());
}

}  // namespace

int64_t NewLinkBlocks(int64_t count) { return next_block.fetch_add(count * kLinkBlock, std::memory_order_relaxed); }

bool IsAnyLinkDrawn() { return next_block.load(std::memory_order_relaxed) != 0; }

void NoteCallsUnseen() {
  if (IsAnyLinkDrawn() || !IsOn("ROCPROF_RCCL_API_TRACE")) return;
  NoteUnseen(Unseen::kRccl, "RCCL or NCCL is linked statically, so its calls are not recorded; link it dynamically");
}

int64_t CurrentLink() {
  ThreadState& thread = this_thread;
  if (thread.depth) return thread.link;
  const bool fresh = !thread.seen && !thread.last_link;
  thread.seen = true;
  if (!thread.adopted_link && !(fresh && any_non_blocking.load(std::memory_order_relaxed))) return 0;
  const std::lock_guard lock(mutex);
  const auto& launches = outstanding();
  const int64_t link = fresh && !launches.empty() ? launches.front().link : thread.adopted_link;
  const auto same = [link](const Launch& launch) { return launch.link == link; };
  const bool holds =
      fresh ? std::all_of(launches.begin(), launches.end(), same) : std::any_of(launches.begin(), launches.end(), same);
  return thread.adopted_link = holds ? link : 0;
}

void AnnounceLaunch(const void* handle, int64_t link) {
  Guarded([handle, link] {
    const std::lock_guard lock(mutex);
    Remove([handle](const Launch& launch) { return launch.handle == handle; });
    outstanding().push_back({handle, link, false});
  });
}

void NoteLaunchReturned(int64_t link, bool in_progress) {
  const std::lock_guard lock(mutex);
  if (!in_progress) return Remove([link](const Launch& launch) { return launch.link == link; });
  for (Launch& launch : outstanding()) launch.returned |= launch.link == link;
}

// A watchdog may poll while the call is still being made, when there is nothing to report yet.
void NoteLaunchOver(const void* handle) {
  const std::lock_guard lock(mutex);
  Remove([handle](const Launch& launch) { return launch.handle == handle && launch.returned; });
}

}  // namespace rhpc::rccl
