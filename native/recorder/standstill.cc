#include "recorder/standstill.h"

#include <algorithm>
#include <atomic>

#include "recorder/bell.h"

namespace rhpc {
namespace {

// A hang takes 5 s, and the snapshots of the node's other ranks are up to a second old.
constexpr int64_t kStillNs = 6 * kSecond;

int64_t communicated_ns = 0, told_since_ns = -1;
std::atomic<bool> stands_still{false};

}  // namespace

// Polls that find nothing have no such rows.
void NoteProgress(const Frame& events, int64_t now_ns) {
  if (events.table(MessageRow::kTable).rows() + events.table(CollectiveRow::kTable).rows() > 0)
    communicated_ns = now_ns;
}

void NoteState(const Frame& state, int64_t now_ns) {
  int64_t since_ns = -1;
  const auto consider = [&](int64_t start_ns) {
    if (now_ns - start_ns >= kStillNs) since_ns = std::max(since_ns, start_ns);
  };
  consider(communicated_ns);
  for (size_t index = 0; index < state.table(CallRow::kTable).rows(); index++) {
    const auto row = state.Get<CallRow>(index);
    if (row.api == Api::kMpi || row.api == Api::kRccl) consider(row.start);
  }
  for (size_t index = 0; index < state.table(KernelRow::kTable).rows(); index++) {
    consider(state.Get<KernelRow>(index).start);
  }
  if (since_ns <= told_since_ns) return;
  told_since_ns = since_ns;
  stands_still = true;
}

bool TakeStandstill() { return stands_still.exchange(false); }

}  // namespace rhpc
