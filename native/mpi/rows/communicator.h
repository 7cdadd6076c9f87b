// A communicator as this process knows it. Everything in this folder runs on the background thread alone.
//
// Its id is worked out without a word to other ranks: a hash of its parent's id, of how many communicators that parent
// had made before, and of its members. Every member arrives at the same one.
#pragma once
#include <memory>
#include <optional>
#include <string>

#include "mpi/events.h"
#include "mpi/rows/handle_map.h"

namespace rhpc::mpi {

class Communicator;

// std::shared_ptr without its atomic counting, which would cost as much as a row.
using SharedCommunicator = std::__shared_ptr<Communicator, __gnu_cxx::_S_single>;

class Communicator {
 public:
  Communicator(std::optional<uint64_t> id, std::string_view name, Membership members, std::string list);
  ~Communicator();

  // Another with the same members, and an id made from this one's and `key`.
  SharedCommunicator Copy(std::string_view name, uint64_t key) const;
  std::optional<uint64_t> ChildId(uint64_t key) const { return id_ ? std::optional(Mix(*id_, key)) : std::nullopt; }

  void SetSite(std::string_view site) { site_ = site, Describe(); }
  void SetTitle(std::string_view title) { title_ = title, Describe(); }

  const Text& descriptor() const { return descriptor_; }
  int own_index() const { return members_.rank; }
  bool is_inter() const { return members_.first_group != 0; }
  int local_size() const { return members_.size - (is_inter() ? peer_count_ : 0); }
  int peer_count() const { return peer_count_; }

  // The place in the member list of a rank given as a peer or a root. kAny stays.
  int IndexOfPeer(int rank) const { return rank < 0 ? rank : rank + first_peer_; }

  // The channel's count of messages, or null if the process has too many channels to keep another.
  int64_t* CountOn(uint64_t channel) {
    int64_t* count = channels_.Find(channel);
    return count ? count : AddChannel(channel);
  }
  int64_t CountedOn(uint64_t channel) {
    const int64_t* count = channels_.Find(channel);
    return count ? *count : 0;
  }

  Ticks created = 0;
  int64_t collectives = 0;
  uint64_t children = 0;
  // Operations that hold up the numbering of later ones; see numbering.h.
  size_t blockers = 0;
  // One of those was given up on, so every later receive's number is in doubt.
  bool lost_count = false;

 private:
  void Describe();
  [[gnu::cold]] int64_t* AddChannel(uint64_t channel);

  std::optional<uint64_t> id_;
  std::string name_, title_;
  std::string_view site_;
  Membership members_;
  std::string list_;
  int first_peer_ = 0;
  int peer_count_;
  Text descriptor_;
  HandleMap<int64_t> channels_;
  bool is_full_ = false;
};

template <typename... Arguments>
SharedCommunicator MakeCommunicator(Arguments&&... arguments) {
  return std::__make_shared<Communicator, __gnu_cxx::_S_single>(std::forward<Arguments>(arguments)...);
}

// The communicators that the app holds, by handle, and the copies that stand for its windows and files.
class Communicators {
 public:
  // One whose creation was not seen has no id.
  const SharedCommunicator& Of(Handle handle) {
    return __builtin_expect(last_used_ && handle == last_handle_, true) ? *last_used_ : Use(handle);
  }

  // Null if it is unknown, as an invalid handle is.
  Communicator* Find(Handle handle) {
    const SharedCommunicator* found = by_handle_.Find(handle);
    return found ? found->get() : nullptr;
  }

  void Set(Handle handle, SharedCommunicator communicator);
  void Erase(Handle handle);

  // How often this process has asked with this key before.
  uint64_t CountUse(uint64_t key) { return uses_[key | 1]++; }

 private:
  const SharedCommunicator& Use(Handle handle);

  HandleMap<SharedCommunicator> by_handle_;
  Handle last_handle_ = 0;
  const SharedCommunicator* last_used_ = nullptr;
  HandleMap<uint64_t> uses_;
};

}  // namespace rhpc::mpi
