// Which communicator a handle is. Every member works out the same id from its own arguments:
//
//   init      the unique id, the size, and how often this rank has used both (NCCL_COMM_ID makes all ids equal)
//   InitAll   the process and a count
//   split     the parent's id, its count of splits, and the colour
//   shrink    the parent's id, the excluded ranks, and how often they were excluded (they make no call)
//
// These run on the app's threads, and take a lock. Only Creation throws when there is no memory.
#pragma once
#include <atomic>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "backend/host.h"
#include "format/frame.h"
#include "rccl_functions.h"

namespace rhpc::rccl {

struct Communicator {
  std::optional<uint64_t> id;  // absent if its making was not seen
  const char* made_by = "";
  std::string title;
  std::string_view site;
  uint64_t splits = 0;
  bool used = false;

  // Set before any event points here.
  int size = 0;
  int rank = 0;
  Text descriptor;

  // The recorder's thread counts these.
  int64_t collectives = 0;
  std::unordered_map<int, int64_t> sends, receives;
};

// Changes whenever a handle may have changed its meaning.
[[gnu::visibility("hidden")]] extern std::atomic<uint64_t> handle_epoch;

// For a call that is about to use `handle`. Null if RCCL does not know it either.
Communicator* FindCommunicator(const void* handle, const void* caller);
void ForgetCommunicator(const void* handle);

// Gives handles to the communicators that a group or a background thread has finished making.
void CollectPendingHandles();

// One call that makes communicators.
class Creation {
 public:
  Creation(Symbol symbol, const RcclArguments& arguments, const void* caller, const void* site);
  // `ready`: the call was not in a group and did not go on in the background.
  void Finish(int result, bool ready);

  // Where the call counts as a collective: the parent of a split, else what it made.
  const std::vector<Communicator*>& counted_on() const { return counted_on_; }
  // What a split made, once its size is known.
  Communicator* split_off() const { return split_off_; }

 private:
  void Add(std::optional<uint64_t> id, int size, int rank);
  void Split(Communicator& parent, int colour);
  void Shrink(const Communicator& parent, const RcclArguments& arguments);

  Symbol symbol_;
  void* const* handles_;
  const void* caller_;
  std::string_view site_;
  std::string title_;
  std::vector<Communicator*> made_, counted_on_;
  Communicator* split_off_ = nullptr;
};

}  // namespace rhpc::rccl
