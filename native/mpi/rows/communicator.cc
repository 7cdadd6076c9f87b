#include "mpi/rows/communicator.h"

#include <cinttypes>
#include <cstdio>

namespace rhpc::mpi {
namespace {

// As many as fill 4 MB of tables.
constexpr size_t kMostChannels = (3 << 16) - 1;
size_t channel_count = 0;

std::string JsonId(std::optional<uint64_t> id) {
  if (!id) return "null";
  char text[16];
  std::snprintf(text, sizeof text, "\"%013" PRIx64 "\"", *id >> 12);
  return text;
}

}  // namespace

Communicator::Communicator(std::optional<uint64_t> id, std::string_view name, Membership members, std::string list)
    : id_(id), members_(members), list_(std::move(list)), peer_count_(members.size) {
  if (is_inter()) {
    const bool in_first = members.rank < members.first_group;
    first_peer_ = in_first ? members.first_group : 0;
    peer_count_ = in_first ? members.size - members.first_group : members.first_group;
  }
  descriptor_ = Text("{\"library\":\"mpi\",\"id\":" + JsonId(id) + ",\"name\":" + JsonString(name) +
                     ",\"size\":" + std::to_string(members.size) + ",\"rank\":" + std::to_string(members.rank) +
                     (list_.empty() ? "" : ",\"members\":" + JsonString(list_)) +
                     (is_inter() ? ",\"firstGroup\":" + std::to_string(members.first_group) : "") + "}");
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
