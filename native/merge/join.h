// Reads one partition's endpoints back, those of one identity together: a hash join, never one on position.
#pragma once
#include "merge/clock.h"
#include "merge/endpoint_file.h"

namespace rhpc {

// From the numbers of the task that wrote a file to the job's.
struct Renumbering {
  struct Thread {
    int32_t number, rank, node;
  };
  std::vector<Thread> threads;
  std::vector<int32_t> communicators, places, shapes;
};

class Join {
 public:
  // `renumberings` go by file and `clocks` by node. Without clocks, times are the first guess.
  void Open(std::vector<std::string> paths, std::vector<Renumbering> renumberings, std::vector<Clock> clocks) {
    reader_.Open(std::move(paths));
    renumberings_ = std::move(renumberings);
    clocks_ = std::move(clocks);
  }

  // Returns how many rows the columns must have at least. With `across_nodes`, what stays on one node is left out.
  // `bytes` is what its lanes hold, or with `across_nodes` the first of them.
  size_t Load(size_t partition, size_t bytes, bool across_nodes);

  // Each fills as many of the `capacity` rows as it can, and returns how many; 0 when there is no more.
  // A message takes two rows: its send, then its receive.
  size_t NextMessages(const EndpointColumns& out, size_t capacity);
  // A collective's members are in order, and the first one's place in `ends` says where they end.
  size_t NextCollectives(const EndpointColumns& out, size_t capacity, int32_t* ends);

 private:
  struct Identity {
    uint64_t communicator_and_sequence, source_and_destination, tag_and_kind;
    bool operator==(const Identity& other) const {
      return ((communicator_and_sequence ^ other.communicator_and_sequence) |
              (source_and_destination ^ other.source_and_destination) | (tag_and_kind ^ other.tag_and_kind)) == 0;
    }
  };
  struct Key {
    Identity identity;
    int32_t node;
  };
  struct Group {
    uint32_t count, end;
    int32_t node;  // of all its endpoints, or kSeveralNodes
  };
  struct Entry {
    uint32_t word, leader;  // where it starts, and what it takes its other fields from
    uint32_t file;
  };
  struct Slot {
    uint32_t hash, group;
  };

  static Key KeyOf(const uint64_t* words, const Renumbering& numbers);
  void FindGroups();
  uint32_t GroupOf(const Identity& identity, bool matchable);
  void GrowSlots();
  void Put(size_t at, const EndpointColumns& out, size_t row);
  const uint64_t* WordAt(uint32_t word) const { return reinterpret_cast<const uint64_t*>(reader_.data()) + word; }
  int32_t MemberOf(Entry entry) const;

  SpillReader reader_;
  std::vector<Renumbering> renumberings_;
  std::vector<Clock> clocks_;
  std::vector<Identity> identities_;  // by group
  std::vector<Group> groups_;
  std::vector<Slot> slots_;
  std::vector<Entry> entries_, grouped_;
  std::vector<uint32_t> group_of_entry_, messages_, collectives_;
  size_t next_message_ = 0, next_collective_ = 0;
};

}  // namespace rhpc
