#include "mpi/rows/numbering.h"

#include <algorithm>

namespace rhpc::mpi {

// It gives its number back, and so do those after it, until its completion tells whether it kept its place.
void Numbering::Cancel(Posting& posting) {
  posting.cancelling = true;
  if (posting.blocks || posting.ended) return;
  std::vector<Posting*> later;
  if (posting.sequence) {
    const uint64_t channel = ChannelOf(posting.envelope, posting.flags);
    int64_t* count = posting.communicator->CountOn(channel);
    if (!count) return;
    const size_t followers = *count - posting.sequence;
    for (auto other = postings_.all().begin(); later.size() < followers && other != postings_.all().end(); ++other) {
      const bool same =
          other->communicator == posting.communicator && ChannelOf(other->envelope, other->flags) == channel;
      if (same && other->sequence > posting.sequence) later.push_back(&*other);
    }
    // A later one has ended, so this one has been matched, and cancelling it will fail.
    if (later.size() < followers) return;
    *count = posting.sequence - 1;
  }
  Unpark(posting);
  Block(posting);
  for (Posting* other : later) NumberOrPark(*other);
}

void Numbering::SettleUndecided(Sink& sink, size_t call, Posting& posting, const Envelope* arrived) {
  const bool blocked = std::exchange(posting.blocks, false);
  if (blocked) {
    blockers_.erase({posting.communicator.get(), ChannelOf(posting.envelope, posting.flags), posting.id});
    blockers_by_id_.erase(posting.id);
    posting.communicator->blockers--;
  }
  if (arrived) {
    posting.envelope = *arrived;
    if (!posting.sequence && !posting.parked_on) NumberOrPark(posting);
  }
  while (blocked) {
    const auto first = parked_.lower_bound({posting.id, 0});
    if (first == parked_.end() || first->first.first != posting.id) break;
    Posting& held = *first->second;
    Unpark(held);
    NumberOrPark(held);
    if (held.parked_on || !held.ended) continue;
    AddMessage(sink, call, held, MessageFlag::kNumbered);
    End(held);
  }
}

void Numbering::Abandon(Sink& sink, size_t call, Posting& posting) {
  if (posting.blocks) posting.communicator->lost_count = true;
  Settle(sink, call, posting, nullptr);
}

int64_t Numbering::Next(Communicator& communicator, const Envelope& envelope, uint8_t flags) const {
  if (IsWildcard(envelope) || FirstBlocker(communicator, envelope, flags)) return 0;
  return communicator.CountedOn(ChannelOf(envelope, flags)) + 1;
}

int64_t Numbering::SearchBlockers(const Communicator& communicator, const Envelope& envelope, uint8_t flags) const {
  int64_t first = 0;
  for (const int64_t peer : {envelope.peer, kAny}) {
    for (const int64_t tag : {envelope.tag, kAny}) {
      const uint64_t pattern = ChannelOf({peer, tag, 0}, flags);
      const auto found = blockers_.lower_bound({&communicator, pattern, 0});
      if (found == blockers_.end()) continue;
      const auto [its_communicator, its_pattern, id] = *found;
      if (its_communicator == &communicator && its_pattern == pattern) first = first ? std::min(first, id) : id;
    }
  }
  return first;
}

void Numbering::NumberOrPark(Posting& posting) {
  const int64_t blocker = FirstBlocker(*posting.communicator, posting.envelope, posting.flags);
  if (blocker && blocker < posting.id) {
    posting.sequence = 0;
    posting.parked_on = blocker;
    parked_[{blocker, posting.id}] = &posting;
  } else {
    posting.sequence = Take(*posting.communicator, posting.envelope, posting.flags);
  }
}

void Numbering::Block(Posting& posting) {
  posting.blocks = true;
  posting.sequence = 0;
  posting.communicator->blockers++;
  blockers_.insert({posting.communicator.get(), ChannelOf(posting.envelope, posting.flags), posting.id});
  blockers_by_id_[posting.id] = &posting;
}

void Numbering::Unpark(Posting& posting) {
  if (posting.parked_on) parked_.erase({std::exchange(posting.parked_on, 0), posting.id});
}

}  // namespace rhpc::mpi
