// Reads one partition's endpoints back, those of one identity together: a join on identity, never on position.
// Runs of one hash make a group, which holds all the partners of its endpoints.
#pragma once
#include <unordered_map>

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
  // `unfolded` gives the job's number by key, for the communicators that one process may fold and another list.
  void Open(std::vector<Renumbering> renumberings, std::vector<Clock> clocks,
            std::unordered_map<int64_t, int32_t> unfolded) {
    unfolded_ = std::move(unfolded);
    renumberings_ = std::move(renumberings);
    clocks_ = std::move(clocks);
  }

  // Returns how many rows the columns must have at least. With `across_nodes`, what stays on one node may be left out.
  size_t Load(std::vector<std::string> paths, size_t partition, bool across_nodes);

  // Each fills some of the `capacity` rows, and returns how many; 0 when there is no more.
  // A message takes two rows: its send, then its receive.
  size_t NextMessages(const EndpointColumns& out, size_t capacity);
  // A collective's members are in order, and the first one's place in `ends` says where they end.
  size_t NextCollectives(const EndpointColumns& out, size_t capacity, int32_t* ends);

 private:
  struct Run {
    const char* next;  // its first column that is not yet read
    int64_t key;       // of a folded communicator, or 0
    uint32_t hash, file;
    uint16_t rows, kind;
    int32_t communicator, member, peer;
    Renumbering::Thread thread;
  };
  struct Group {
    Run *first, *end;
    size_t endpoints;
    bool is_collective() const { return first->kind & EndpointFlag::kCollective; }
  };
  struct Groups {
    std::vector<Group> all;
    size_t next = 0;
  };

  void ListRuns();
  size_t Next(Groups& groups, const EndpointColumns& out, size_t capacity, int32_t* ends);
  size_t NumberIdentities(const Group& group);
  size_t NumberBySorting(const Group& group);
  size_t PlaceMessages(const Group& group, size_t identities, size_t row, const EndpointColumns& out);
  size_t PlaceCollectives(const Group& group, size_t identities, size_t row, int32_t* ends);
  RHPC_VECTORISED void FillColumns(const Group& group, const EndpointColumns& out);
  void FillTimes(Run& run, const uint32_t* rows, const EndpointColumns& out);

  SpillReader reader_;
  std::vector<Renumbering> renumberings_;
  std::vector<Clock> clocks_;
  std::unordered_map<int64_t, int32_t> unfolded_;
  std::vector<Run> runs_;
  std::vector<uint64_t> order_;
  Groups messages_, collectives_;
  // By endpoint of the group at hand. `rows_` holds the number of its identity until it is placed.
  std::vector<uint32_t> sequences_, rows_;
  std::vector<int32_t> tags_;
  std::vector<uint32_t> places_;  // by identity, and for messages by side
};

}  // namespace rhpc
