// Gives each message its place in posting order on its channel: communicator, direction, peer and tag.
//
// Most are numbered as they are posted. But a wildcard receive's channel is only known when it completes, and an
// operation being cancelled may or may not keep its place. Such a "blocker" holds up each later operation whose
// message it could take:
//
//   Irecv(any, tag 5)   a blocker
//   Recv(1, tag 5)      parked behind it: its row says 0
//   Wait: from 1        the first gets 1, and the second gets 2 in a `numbered` row
#pragma once
#include <map>
#include <set>
#include <tuple>

#include "mpi/rows/communicator.h"
#include "mpi/rows/pool.h"

namespace rhpc::mpi {

// One end of one message, from its post until it has both ended and been numbered.
struct Posting {
  SharedCommunicator communicator;
  Envelope envelope;
  int64_t sequence;
  int64_t id;         // rises in posting order; 0 for one that ended at once and was not parked
  int64_t parked_on;  // the id of its blocker, or 0
  uint8_t flags;      // `receive` and `uncertain`
  bool blocks;
  bool cancelling;
  bool ended;
  Posting* next_free;
};

inline bool IsWildcard(const Envelope& envelope) { return envelope.peer == kAny || envelope.tag == kAny; }

class Numbering {
 public:
  // The sequence number of an operation that posts and ends in one call, or 0 if it needs a Posting.
  int64_t NumberAtOnce(Communicator& communicator, const Envelope& envelope, uint8_t& flags);

  Posting* Post(const SharedCommunicator& communicator, const Envelope& envelope, uint8_t flags);
  void Cancel(Posting& posting);

  // Settles a blocker: `arrived` is what it took, or null if it took nothing. What it held up gets `numbered` rows.
  void Settle(Sink& sink, size_t call, Posting& posting, const Envelope* arrived) {
    if (__builtin_expect(posting.blocks || !posting.sequence, false))
      return SettleUndecided(sink, call, posting, arrived);
    if (arrived) posting.envelope = *arrived;
  }
  // For a blocker whose fate will never be known.
  void Abandon(Sink& sink, size_t call, Posting& posting);
  // Bounds what waits behind a blocker that the app never completes.
  void LimitParked(Sink& sink, size_t call) {
    if (parked_.size() > kMostParked) Abandon(sink, call, *blockers_by_id_.begin()->second);
  }

  // The posting must not be used again.
  void End(Posting& posting);

  // The number that the next operation on this channel would get, or 0 if that is undecided.
  int64_t Next(Communicator& communicator, const Envelope& envelope, uint8_t flags) const;

  // `uncertain` if another thread was in a call on this channel at the same time, else 0.
  uint8_t Race(const Communicator& communicator, const Envelope& envelope, uint8_t flags, const CallEvent& call,
               int64_t thread);

  int64_t NewId() { return ++last_id_; }

  static uint64_t ChannelOf(const Envelope& envelope, uint8_t flags) {
    return uint64_t(uint32_t(envelope.peer + 2)) << 33 | uint64_t{uint32_t(envelope.tag)} << 1 |
           (flags & MessageFlag::kReceive);
  }

 private:
  static constexpr size_t kMostParked = 8192;

  struct LastUse {
    uint64_t key;
    int64_t thread;
    Ticks end;
  };

  int64_t Take(Communicator& communicator, const Envelope& envelope, uint8_t& flags);
  // The id of the earliest blocker that could take this channel's message, or 0.
  int64_t FirstBlocker(const Communicator& communicator, const Envelope& envelope, uint8_t flags) const {
    return communicator.blockers == 0 ? 0 : SearchBlockers(communicator, envelope, flags);
  }
  int64_t SearchBlockers(const Communicator& communicator, const Envelope& envelope, uint8_t flags) const;
  void SettleUndecided(Sink& sink, size_t call, Posting& posting, const Envelope* arrived);
  void NumberOrPark(Posting& posting);
  void Block(Posting& posting);
  void Unpark(Posting& posting);

  Pool<Posting> postings_;
  int64_t last_id_ = 0;
  std::set<std::tuple<const Communicator*, uint64_t, int64_t>> blockers_;  // with channel pattern and id
  std::map<int64_t, Posting*> blockers_by_id_;
  std::map<std::pair<int64_t, int64_t>, Posting*> parked_;  // by the blocker's id, then its own
  LastUse last_uses_[256] = {};
};

inline int64_t Numbering::NumberAtOnce(Communicator& communicator, const Envelope& envelope, uint8_t& flags) {
  return FirstBlocker(communicator, envelope, flags) ? 0 : Take(communicator, envelope, flags);
}

inline Posting* Numbering::Post(const SharedCommunicator& communicator, const Envelope& envelope, uint8_t flags) {
  Posting& posting = postings_.Take();
  posting.communicator = communicator;
  posting.envelope = envelope;
  posting.id = NewId();
  posting.flags = flags;
  posting.cancelling = posting.ended = false;
  if (IsWildcard(envelope)) {
    Block(posting);
  } else if (communicator->blockers) {
    NumberOrPark(posting);
  } else {
    posting.sequence = Take(*communicator, envelope, posting.flags);
  }
  return &posting;
}

inline void Numbering::End(Posting& posting) {
  posting.ended = true;
  if (posting.parked_on) return;
  posting.communicator.reset();
  postings_.Give(posting);
}

inline uint8_t Numbering::Race(const Communicator& communicator, const Envelope& envelope, uint8_t flags,
                               const CallEvent& call, int64_t thread) {
  const uint64_t key = (ChannelOf(envelope, flags) ^ reinterpret_cast<uintptr_t>(&communicator)) * 0x9E3779B97F4A7C15u;
  LastUse& last = last_uses_[key >> 56];
  const bool raced = last.key == key && last.thread != thread && last.end > call.start;
  last = {key, thread, call.end};
  return raced ? MessageFlag::kUncertain : 0;
}

inline int64_t Numbering::Take(Communicator& communicator, const Envelope& envelope, uint8_t& flags) {
  int64_t* count = communicator.CountOn(ChannelOf(envelope, flags));
  if (!count || (communicator.lost_count && flags & MessageFlag::kReceive)) flags |= MessageFlag::kUncertain;
  return count ? ++*count : 1;
}

inline void AddMessage(Sink& sink, size_t call, const Communicator& communicator, const Envelope& envelope,
                       uint8_t flags, int64_t sequence, int64_t request) {
  MessageRow row;
  row.call = call;
  row.communicator = sink.frame().Intern(communicator.descriptor());
  row.flags = flags;
  row.peer = communicator.IndexOfPeer(envelope.peer);
  row.tag = envelope.tag;
  row.sequence = sequence;
  row.request = request;
  row.bytes = envelope.bytes;
  sink.frame().Add(row);
}

inline void AddMessage(Sink& sink, size_t call, const Posting& posting, uint8_t flags) {
  AddMessage(sink, call, *posting.communicator, posting.envelope, posting.flags | flags, posting.sequence, posting.id);
}

}  // namespace rhpc::mpi
