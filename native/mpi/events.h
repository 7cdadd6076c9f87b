// What the app's threads hand to the background thread, where native/mpi/rows turns it into rows.
//
// The fields of frequent events are whole words: copying a word that was stored in parts stalls the processor.
#pragma once
#include <string_view>

#include "mpi/library.h"
#include "recorder/recorder.h"

namespace rhpc::mpi {

// All that is kept of a call that has no more to tell, or that MPI refused.
struct CallEvent {
  Ticks start, end;
  const void* site;
  Function function;

  void Record(Sink& sink, std::string_view) const;
  void Describe(Sink& sink) const;
};

// RMA and I/O.
struct PlainEvent : CallEvent {
  int64_t bytes;
  Handle request;
  Handle shared;  // the window or file of a collective call, or 0

  void Record(Sink& sink, std::string_view) const;
  void Describe(Sink& sink) const;
};

// A one-sided call.
struct AccessEvent : PlainEvent {
  Handle window;
  int32_t target;  // -1 if it names none
  int32_t exclusive;

  void Record(Sink& sink, std::string_view) const;
};

// A send, a receive or both. `request` is 0 if it blocked, and `receive` then is what arrived.
struct TransferEvent : CallEvent {
  Handle communicator;
  Handle request;
  Envelope send, receive;

  void Record(Sink& sink, std::string_view) const;
};

// The usual cases: one direction, and not persistent.
template <bool kReceives>
struct BlockingMessageEvent : CallEvent {
  Handle communicator;
  Envelope envelope;

  void Record(Sink& sink, std::string_view) const;
};

template <bool kReceives>
struct PostedMessageEvent : CallEvent {
  Handle communicator;
  Handle request;
  Envelope envelope;

  void Record(Sink& sink, std::string_view) const;
};

// Here the envelopes' `bytes` count elements.
struct OpenTransferEvent : CallEvent {
  Handle communicator;
  Envelope send, receive;
  Handle send_type, receive_type;

  void Describe(Sink& sink) const;
};

// A probe that found something, with `message` set if it also claimed it. Or, while open, what it looks for.
struct ProbeEvent : CallEvent {
  Handle communicator;
  Handle message;
  Envelope found;

  void Record(Sink& sink, std::string_view) const;
  void Describe(Sink& sink) const;
};

struct MatchedReceiveEvent : CallEvent {
  Handle message;
  Handle request;  // 0 if it blocked

  void Record(Sink& sink, std::string_view) const;
};

// `kCancelled` is only believed of a request that the app cancelled: a send's status may hold anything.
enum class Ending : uint64_t { kDone, kCancelled, kFailed };

struct Outcome {
  Handle request;
  Envelope status;
  Ending ending;
};

// A wait or a test, with an array of Outcome as `extra`.
struct CompletionEvent : CallEvent {
  void Record(Sink& sink, std::string_view extra) const;
};

// The usual case, without the cost of `extra`.
struct SingleCompletionEvent : CallEvent {
  Outcome outcome;

  void Record(Sink& sink, std::string_view) const;
};

// Stands for the thread's last AwaitedListEvent where a call has several requests.
inline constexpr Handle kAwaitedList = 1;

// The requests, as `extra`, that the thread's next waits and tests are given. It leaves no row, and its `start` is 0.
struct AwaitedListEvent {
  Ticks start, end;

  void Record(Sink& sink, std::string_view extra) const;
};

struct OpenWaitEvent : CallEvent {
  Handle awaited;

  void Describe(Sink& sink) const;
};

// A test or a probe that found nothing. `awaited` is its request, or a probe's communicator.
struct PollEvent : CallEvent {
  Handle awaited;
  int64_t source, tag;

  void Record(Sink& sink, std::string_view) const;
};

inline constexpr size_t kMostPollSites = 4;

// Fruitless polls that were only counted, from the end of a timed one on. It grows.
struct UntimedPollsEvent {
  Ticks start, end;
  FineTicks period;  // the usual time from one to the next
  Ticks reached;     // when the poll after the last began, or 0 if there was none
  struct {
    const void* address;
    Function function;
    FineTicks mean;
    uint64_t count;
  } sites[kMostPollSites];

  void Record(Sink& sink, std::string_view earlier) const;
};

// Starts, cancels or frees the requests in `extra`.
struct RequestChangeEvent : CallEvent {
  void Record(Sink& sink, std::string_view extra) const;
};

struct Elements {
  int64_t count;
  Handle type;
};

inline constexpr int64_t kUnmeasured = -1;

struct CollectiveEvent : CallEvent {
  int64_t root;  // a rank, kSelfAsRoot or kNobody
  Handle communicator;
  Handle request;
  Handle reduction;
  Elements send, receive;
  int64_t bytes;  // the larger of sent and received, or kUnmeasured

  void Record(Sink& sink, std::string_view) const;
  void Describe(Sink& sink) const;
};

// This process's view of a communicator's members. An intercommunicator's two groups count as one list.
struct Membership {
  int32_t size = 0;
  int32_t rank = 0;
  int32_t first_group = 0;  // 0 but for an intercommunicator
  bool all_in_world = true;
  uint64_t hash = 0;  // tells apart the communicators that one call makes
};

// A new communicator, with its members' world ranks as `extra`. `created` is 0 if this process got none.
struct CreationEvent : CallEvent {
  Handle parent;
  Handle created;
  Handle request;
  uint64_t label;  // hash of the tag that the members agreed on
  Membership members;

  void Record(Sink& sink, std::string_view extra) const;
  void Describe(Sink& sink) const;
};

// A freed communicator. It leaves no row.
struct ReleaseEvent {
  Ticks start, end;
  Handle communicator;

  void Record(Sink& sink, std::string_view) const;
};

// The app has named a communicator, and the name follows as the extra. It leaves no row.
struct NamingEvent {
  Ticks start, end;
  Handle communicator;

  void Record(Sink& sink, std::string_view title) const;
};

// MPI_COMM_WORLD and MPI_COMM_SELF have come to be. It leaves no row.
struct WorldEvent {
  Ticks start, end;
  int32_t rank, size;

  void Record(Sink& sink, std::string_view) const;
};

// Mixes `value` into `hash`, the same way on every machine.
inline uint64_t Mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15u + 1;
  hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93u;
  return hash ^ hash >> 29;
}

template <typename Item>
std::string_view AsExtra(const Item* items, size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(Item)};
}

template <typename Item, typename Visit>
void ForEachIn(std::string_view extra, Visit visit) {
  for (size_t at = 0; at < extra.size(); at += sizeof(Item)) {
    Item item;
    std::memcpy(static_cast<void*>(&item), extra.data() + at, sizeof item);
    visit(item);
  }
}

}  // namespace rhpc::mpi
