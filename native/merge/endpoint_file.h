// Endpoints lie in scratch files as runs: up to 64 that one thread has on one side of one channel, or as one member
// of a communicator. Partners' runs have the same hash, so they are found a run at a time.
//
//   hash | bytes of the rest | rows, kind, communicator, key, member, peer, thread | a column for each RunColumn
#pragma once
#include <deque>

#include "merge/endpoint.h"
#include "merge/packing.h"
#include "merge/spill.h"

namespace rhpc {

// The flags that a run's endpoints share.
inline constexpr uint32_t kKindFlags = EndpointFlag::kCollective | EndpointFlag::kReceive | EndpointFlag::kUnmatchable;

struct RunColumn {
  enum {
    kSequence,
    kTagOrCount,
    kPeerOrRoot,
    kFlags,
    kPlace,
    kShape,
    kBytes,
    kShare,
    kCalled,
    kToStart,
    kLength,
    kSince,  // how long before its call, counted from 1 unless negative; 0 for never
    kCount
  };
};

class EndpointWriter {
 public:
  // Each of `paths` is a shelf, which holds equally many neighbouring partitions.
  EndpointWriter(const std::vector<std::string>& paths, size_t partitions);

  // `hash` picks the partition. It is the same for endpoints that may be partners, and for few others.
  // `key` is 0 unless the communicator is folded.
  void Add(const Endpoint& one, uint64_t key, uint32_t hash, bool stays_on_node) {
    uint32_t slot = (hash + one.member * 0x9E3779B1u) * 0x85EBCA6Bu / (UINT32_MAX / kSlots + 1);
    while (slots_[slot] != 0 && !Continues(runs_[slots_[slot] - 1], one, key, hash)) slot = (slot + 1) % kSlots;
    const uint32_t row = held_.size();
    if (slots_[slot] == 0) {
      runs_.push_back({key, hash, slot, row, row, stays_on_node});
      slots_[slot] = runs_.size();
    } else {
      uint32_t& last = runs_[slots_[slot] - 1].last;
      held_[last].next = row;
      last = row;
    }
    held_.push_back({one, 0});
    if (row >= kUsualHeld && (row >= kUsualRun * runs_.size() || row >= kMostHeld || 2 * runs_.size() >= kSlots)) {
      WriteRuns();
    }
  }

  void Close();

 private:
  // Few are held, to stay in the processor's cache, unless a rank has so many channels that its runs would be short.
  static constexpr uint32_t kUsualHeld = 1 << 13, kMostHeld = 1 << 17, kUsualRun = 16, kSlots = 1 << 15;

  struct Held {
    Endpoint one;
    uint32_t next;  // in its run; 0 at the end
  };
  struct Run {
    uint64_t key;
    uint32_t hash, slot, first, last;
    bool stays_on_node;
  };

  bool Continues(const Run& run, const Endpoint& one, uint64_t key, uint32_t hash) const {
    const Endpoint& last = held_[run.last].one;
    const uint32_t peers = one.flags & EndpointFlag::kCollective ? 0 : one.peer_or_root ^ last.peer_or_root;
    return ((run.key ^ key) | (run.hash ^ hash) | ((one.flags ^ last.flags) & kKindFlags) |
            (one.communicator ^ last.communicator) | (one.member ^ last.member) | (one.thread ^ last.thread) | peers) ==
           0;
  }

  void WriteRuns();
  // Returns the row that follows the block, or 0.
  uint32_t WriteBlock(const Run& run, uint32_t first);

  size_t partitions_, partitions_of_shelf_;
  std::deque<SpillWriter> shelves_;
  std::vector<Held> held_;
  std::vector<Run> runs_;
  std::vector<uint32_t> slots_;  // a run's index, from 1
};

}  // namespace rhpc
