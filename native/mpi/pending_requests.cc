#include "mpi/pending_requests.h"

#include <mutex>
#include <set>

#include "mpi/library.h"
#include "mpi/symbols.h"
#include "recorder/with_memory.h"

namespace rhpc::mpi {
namespace {

std::mutex lock;
std::atomic<bool> any_persistent{false};

std::set<Handle>& Persistent() {
  static std::set<Handle> requests;
  return requests;
}

bool IsPersistent(Handle request) {
  const std::lock_guard guard(lock);
  return Persistent().count(request);
}

}  // namespace

void RememberPersistent(Handle request) {
  if (!library.frees_pending_requests) return;
  WithMemory([request] {
    const std::lock_guard guard(lock);
    Persistent().insert(request);
    any_persistent = true;
  });
}

void ForgetPersistent(Handle request) {
  if (!any_persistent.load(std::memory_order_relaxed)) return;
  const std::lock_guard guard(lock);
  Persistent().erase(request);
}

void FreePendingRequests(Word requests, int count) {
  // Once recording has stopped, not all persistent ones are known.
  if (!library.frees_pending_requests || !IsRecording()) return;
  const auto free_request = reinterpret_cast<int (*)(Word)>(NextDefinition(SymbolOf(kMPI_Request_free) + 1));
  for (int i = 0; i < count; i++) {
    const Handle request = library.HandleAt(requests, i);
    if (request != library.request_null && !IsPersistent(request)) free_request(requests + i * library.handle_bytes);
  }
}

}  // namespace rhpc::mpi
