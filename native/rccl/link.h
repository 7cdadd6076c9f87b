// The `link` that ties a call, or an outermost group, to the kernels that it launches.
//
// Mostly they are launched on the calling thread, inside the call. A non-blocking communicator instead starts a thread
// for each launch, and the app must poll until that is over. So once the process has such a communicator, each launch
// is announced, and a thread that is first seen while just one is outstanding takes its link. With several outstanding
// the kernels stay unlinked, and the merge counts them.
#pragma once
#include <atomic>
#include <cstdint>

namespace rhpc::rccl {

struct Communicator;

struct ThreadState {
  int depth;   // of RCCL calls
  int groups;  // that are open
  int64_t link;
  int64_t last_link;  // a thread draws its links from a block of its own
  int64_t adopted_link;
  bool seen;

  const void* handle;  // the last that it used
  Communicator* communicator;
  uint64_t handle_epoch;
};

inline thread_local ThreadState this_thread __attribute__((tls_model("initial-exec"))) = {};

inline constexpr int64_t kLinkBlock = 1024;
[[gnu::cold]] int64_t NewLinkBlocks(int64_t count);

// The first of so many in a row.
inline int64_t NewLinks(ThreadState& thread, int64_t count) {
  const int64_t left = -thread.last_link & (kLinkBlock - 1);
  if (count > left) thread.last_link = NewLinkBlocks((count + kLinkBlock - 1) / kLinkBlock);
  return (thread.last_link += count) - count + 1;
}

// Whether the process has made an RCCL call that we saw.
bool IsAnyLinkDrawn();

// For when RCCL is known to run, and none of its calls was seen.
void NoteCallsUnseen();

// For GPU work that the calling thread launches now.
int64_t CurrentLink();

[[gnu::visibility("hidden")]] extern std::atomic<bool> any_non_blocking;
[[gnu::cold]] void AnnounceLaunch(const void* handle, int64_t link);
void NoteLaunchReturned(int64_t link, bool in_progress);
void NoteLaunchOver(const void* handle);

}  // namespace rhpc::rccl
