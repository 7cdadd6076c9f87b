// The requests, and the messages claimed by matched probes, that the app holds.
//
// A handle can stand for several at once, so each has a queue. Open MPI and MPICH give one and the same handle to all
// operations that complete at once: those are taken in order. And a handle may be given out again while the call that
// ended its last use has yet to return in another thread: a call then means the newest that was made before it began.
#pragma once
#include "mpi/rows/numbering.h"

namespace rhpc::mpi {

// A collective's row, before its texts have their ids in a frame.
struct CollectivePart {
  Function function;
  const Text* datatype;
  const Text* reduction;
  int64_t root, count, bytes;
};

struct Request {
  Request *older, *newer, *next_free;
  Ticks made;
  int64_t thread;

  // Set for a collective and for what is persistent.
  SharedCommunicator communicator;
  bool persistent = false;

  // A send and a receive: what each start posts, and what is now posted.
  Envelope planned[2];
  Posting* postings[2] = {};

  bool is_collective = false;
  CollectivePart collective;
  int64_t collective_bytes = 0;  // for the call that posts it
  int64_t sequence = 0;          // of the collective now posted, or 0
  int64_t id = 0;

  bool CouldShareHandle() const { return !persistent && !postings[MessageFlag::kReceive]; }

  // Leaves what is only read once it has been set again.
  void Clear() {
    communicator.reset();
    persistent = is_collective = false;
    postings[0] = postings[1] = nullptr;
    sequence = 0;
  }
};

class RequestTable {
 public:
  // `queued` becomes the number of requests that now have the handle.
  Request& Add(Handle handle, Ticks made, int64_t thread, size_t& queued) {
    Request* request = &requests_.Take();
    Queue& queue = queues_[handle];
    request->older = queue.newest;
    request->newer = nullptr;
    request->made = made;
    request->thread = thread;
    (queue.newest ? queue.newest->newer : queue.oldest) = request;
    queue.newest = request;
    queued = ++queue.length;
    return *request;
  }

  // The one that is meant by a call that `thread` began at `start`.
  Request* Find(Handle handle, Ticks start, int64_t thread) {
    const Queue* queue = queues_.Find(handle);
    if (!queue) return nullptr;
    Request *oldest = queue->oldest, *request = queue->newest;
    while (request != oldest && request->made > start) request = request->older;
    const bool shared = request != oldest && oldest->thread == thread && request->thread == thread &&
                        oldest->CouldShareHandle() && request->CouldShareHandle();
    return shared ? oldest : request;
  }

  Request& Oldest(Handle handle) { return *queues_.Find(handle)->oldest; }

  void Remove(Handle handle, Request& request) {
    Queue& queue = *queues_.Find(handle);
    (request.older ? request.older->newer : queue.oldest) = request.newer;
    (request.newer ? request.newer->older : queue.newest) = request.older;
    if (--queue.length == 0) queues_.Erase(&queue);
    request.Clear();
    requests_.Give(request);
  }

 private:
  struct Queue {
    Request *oldest, *newest;
    size_t length;
  };

  HandleMap<Queue> queues_;
  Pool<Request> requests_;
};

}  // namespace rhpc::mpi
