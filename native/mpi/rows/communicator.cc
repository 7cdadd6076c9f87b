#include "mpi/rows/communicator.h"

#include <cinttypes>

#include "base/json.h"
#include "process/text.h"

namespace rhpc::mpi {
namespace {

// As many as fill 4 MB of tables.
constexpr size_t kMostChannels = (3 << 16) - 1;
size_t channel_count = 0;

}  // namespace

Communicator::Communicator(std::optional<uint64_t> id, std::string_view name, Membership members, std::string list)
    : id_(id), name_(name), members_(members), list_(std::move(list)), peer_count_(members.size) {
  if (is_inter()) {
    const bool in_first = members.rank < members.first_group;
    first_peer_ = in_first ? members.first_group : 0;
    peer_count_ = in_first ? members.size - members.first_group : members.first_group;
  }
  Describe();
}

void Communicator::Describe() {
  JsonObject descriptor;
  descriptor.Add("library", "mpi").Add("id", id_ ? Formatted("%013" PRIx64, *id_ >> 12).c_str() : nullptr);
  descriptor.Add("name", name_).Add("size", members_.size).Add("rank", members_.rank).AddUnlessEmpty("members", list_);
  if (is_inter()) descriptor.Add("firstGroup", members_.first_group);
  descriptor.AddUnlessEmpty("title", title_).AddUnlessEmpty("site", site_);
  descriptor_ = Text(descriptor.json());
}

Communicator::~Communicator() { channel_count -= channels_.size(); }

SharedCommunicator Communicator::Copy(std::string_view name, uint64_t key) const {
  return MakeCommunicator(ChildId(key), name, members_, list_);
}

// Once one is refused all are, since a channel that began later would count from the wrong message.
int64_t* Communicator::AddChannel(uint64_t channel) {
  is_full_ |= channel_count >= kMostChannels;
  if (is_full_) return nullptr;
  channel_count++;
  return &channels_[channel];
}

const SharedCommunicator& Communicators::Use(Handle handle) {
  last_handle_ = handle;
  last_used_ = by_handle_.Find(handle);
  if (!last_used_) last_used_ = &(by_handle_[handle] = MakeCommunicator(std::nullopt, "unknown", Membership{}, ""));
  return *last_used_;
}

void Communicators::Set(Handle handle, SharedCommunicator communicator) {
  last_used_ = nullptr;
  by_handle_[handle] = std::move(communicator);
}

void Communicators::Erase(Handle handle) {
  last_used_ = nullptr;
  by_handle_.Erase(handle);
}

}  // namespace rhpc::mpi
