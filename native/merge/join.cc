#include "merge/join.h"

#include <stdexcept>

namespace rhpc {
namespace {

constexpr int32_t kSeveralNodes = -1;
constexpr uint32_t kNoGroup = UINT32_MAX;
constexpr size_t kSlotsInLine = 8;
// Past the line, which a run has filled, and odd so that it reaches every slot.
constexpr size_t kProbeStep = kSlotsInLine + 1;
// How many endpoints before its turn one is fetched into the cache.
constexpr size_t kAhead = 12;
enum Kind : uint32_t { kIsCollective = 1, kIsAlone = 2 };

}  // namespace

size_t Join::Load(size_t partition, size_t bytes, bool across_nodes) {
  reader_.Load(partition * kLanes, across_nodes ? 1 : kLanes, bytes);
  if (reader_.bytes() / 4 > UINT32_MAX) throw std::length_error("a partition of the merge is too large");
  FindGroups();

  messages_.clear();
  collectives_.clear();
  next_message_ = next_collective_ = 0;
  uint32_t placed = 0;
  size_t most_rows = 0;
  for (uint32_t index = 0; index < groups_.size(); index++) {
    Group& group = groups_[index];
    group.end = placed;
    placed += group.count;
    if (across_nodes && group.node != kSeveralNodes) continue;
    const bool is_collective = identities_[index].tag_and_kind & kIsCollective;
    (is_collective ? collectives_ : messages_).push_back(index);
    most_rows = std::max<size_t>(most_rows, is_collective ? group.count : 2 * group.count);
  }
  grouped_.resize(placed + kAhead);
  std::fill(grouped_.begin() + placed, grouped_.end(), Entry{});
  for (size_t at = 0; at < placed; at++) grouped_[groups_[group_of_entry_[at]].end++] = entries_[at];
  return most_rows;
}

inline Join::Key Join::KeyOf(const uint64_t* words, const Renumbering& numbers) {
  Key key;
  Fetch(words, words, [&](const Endpoint& one) {
    key.identity = {Pair(numbers.communicators.at(one.communicator), one.sequence), 0, kIsCollective};
    if (!(one.flags & EndpointFlag::kCollective)) {
      key.identity.source_and_destination = Pair(SourceOf(one), DestinationOf(one));
      key.identity.tag_and_kind = Pair(one.tag_or_count, 0);
    }
    if (one.flags & EndpointFlag::kUnmatchable) key.identity.tag_and_kind |= kIsAlone;
    key.node = numbers.threads.at(one.thread).node;
  });
  return key;
}

void Join::FindGroups() {
  const size_t most_entries = reader_.bytes() / (Sequel::kWords * sizeof(uint64_t));
  if (entries_.size() < most_entries) {
    entries_.resize(most_entries);
    group_of_entry_.resize(most_entries);
  }
  identities_.clear();
  groups_.clear();
  slots_.assign(std::max<size_t>(slots_.size(), 1024), {0, kNoGroup});
  size_t count = 0;
  uint32_t group = kNoGroup;
  for (const SpillReader::Part& part : reader_.parts()) {
    const Renumbering& numbers = renumberings_.at(part.file);
    const uint32_t file = part.file;
    uint32_t leader = 0;
    Key leading{};
    for (uint32_t word = part.from / 8, end = part.to / 8; word < end; word += WordsOf(WordAt(word)), count++) {
      const uint64_t* words = WordAt(word);
      Key key = leading;
      if (IsSequel::Get(words)) {
        key.identity.communicator_and_sequence += Sequel::SequenceLater::Get(words);
        entries_[count] = {word, leader, file};
      } else {
        key = KeyOf(words, numbers);
        entries_[count] = {word, word, file};
        if (IsBrief(words)) {
          leader = word;
          leading = key;
        }
      }
      const auto& [identity, node] = key;
      // Partners mostly go through their operations in the same order.
      const bool matchable = !(identity.tag_and_kind & kIsAlone);
      if (!matchable || ++group >= groups_.size() || !(identities_[group] == identity)) {
        group = GroupOf(identity, matchable);
        if (group == groups_.size()) groups_.push_back({0, 0, node});
      }
      groups_[group].count++;
      if (groups_[group].node != node) groups_[group].node = kSeveralNodes;
      group_of_entry_[count] = group;
    }
  }
}

inline uint32_t Join::GroupOf(const Identity& identity, bool matchable) {
  if (matchable) {
    if (2 * identities_.size() >= slots_.size()) GrowSlots();
    // Successive sequence numbers get neighbouring slots, and so share a cache line.
    const uint32_t run = Stir(identity.communicator_and_sequence / kSlotsInLine,
                              identity.source_and_destination + (identity.tag_and_kind >> 15));
    const uint32_t hash = run ^ identity.communicator_and_sequence % kSlotsInLine;
    const size_t mask = slots_.size() - 1;
    size_t at = hash & mask;
    for (; slots_[at].group != kNoGroup; at = (at + kProbeStep) & mask) {
      if (slots_[at].hash == hash && identities_[slots_[at].group] == identity) return slots_[at].group;
    }
    slots_[at] = {hash, static_cast<uint32_t>(identities_.size())};
  }
  identities_.push_back(identity);
  return identities_.size() - 1;
}

void Join::GrowSlots() {
  std::vector<Slot> old(2 * slots_.size(), {0, kNoGroup});
  old.swap(slots_);
  const size_t mask = slots_.size() - 1;
  for (const Slot& slot : old) {
    if (slot.group == kNoGroup) continue;
    size_t at = slot.hash & mask;
    while (slots_[at].group != kNoGroup) at = (at + kProbeStep) & mask;
    slots_[at] = slot;
  }
}

[[gnu::always_inline]] inline void Join::Put(size_t at, const EndpointColumns& out, size_t row) {
  const Entry entry = grouped_[at];
  __builtin_prefetch(WordAt(grouped_[at + kAhead].word + 1));
  __builtin_prefetch(WordAt(grouped_[at + kAhead].leader));
  const Renumbering& numbers = renumberings_[entry.file];
  Fetch(
      WordAt(entry.word), WordAt(entry.leader), [&](Endpoint one) __attribute__((always_inline)) {
        const Renumbering::Thread thread = numbers.threads[one.thread];
        if (!clocks_.empty()) {
          Clock& clock = clocks_.at(thread.node);
          one.since_ns = clock.Align(one.since_ns);
          one.called_ns = clock.Align(one.called_ns);
          one.start_ns = clock.Align(one.start_ns);
          one.end_ns = clock.Align(one.end_ns);
        }
        out.called_ns[row] = one.called_ns;
        out.ready_ns[row] = one.flags & EndpointFlag::kOnGpu ? one.start_ns : one.called_ns;
        out.start_ns[row] = one.start_ns;
        out.end_ns[row] = one.end_ns;
        out.since_ns[row] = one.since_ns;
        out.bytes[row] = one.bytes;
        out.share[row] = one.share;
        out.flags[row] = one.flags;
        out.rank[row] = thread.rank;
        out.node[row] = thread.node;
        out.thread[row] = thread.number;
        out.communicator[row] = numbers.communicators[one.communicator];
        out.place[row] = one.place < numbers.places.size() ? numbers.places[one.place] : 0;
        out.shape[row] = one.flags & EndpointFlag::kCollective ? numbers.shapes.at(one.shape) : 0;
        out.sequence[row] = one.sequence;
        out.member[row] = one.member;
        out.peer_or_root[row] = one.peer_or_root;
        out.tag_or_count[row] = one.tag_or_count;
      });
}

size_t Join::NextMessages(const EndpointColumns& columns, size_t capacity) {
  const EndpointColumns out = columns;
  size_t rows = 0;
  for (; next_message_ < messages_.size(); next_message_++) {
    const Group& group = groups_[messages_[next_message_]];
    if (rows + 2 * group.count > capacity) break;
    // An identity has one message, unless the recorder ran out of counters: then sends and receives pair in order.
    size_t next[] = {rows, rows + 1};
    for (size_t at = group.end - group.count; at < group.end; at++) {
      size_t& row = next[(Brief::Flags::Get(WordAt(grouped_[at].leader)) & EndpointFlag::kReceive) != 0];
      Put(at, out, row);
      row += 2;
    }
    rows = std::max(next[0], next[1] - 1);
    for (size_t row : next) {
      for (; row < rows; row += 2) out.flags[row] = EndpointFlag::kMissing;
    }
  }
  return rows;
}

size_t Join::NextCollectives(const EndpointColumns& columns, size_t capacity, int32_t* ends) {
  const EndpointColumns out = columns;
  size_t rows = 0;
  while (next_collective_ < collectives_.size()) {
    const Group& group = groups_[collectives_[next_collective_]];
    if (rows + group.count > capacity) break;
    Entry* members = &grouped_[group.end - group.count];
    for (size_t at = 0; at < group.count; at++) {
      Put(group.end - group.count + at, out, rows + at);
    }
    if (std::is_sorted(out.member + rows, out.member + rows + group.count)) {
      ends[rows] = rows + group.count;
      rows += group.count;
      next_collective_++;
    } else {
      std::stable_sort(members, members + group.count, [&](Entry a, Entry b) { return MemberOf(a) < MemberOf(b); });
    }
  }
  return rows;
}

int32_t Join::MemberOf(Entry entry) const {
  int32_t member;
  Fetch(WordAt(entry.word), WordAt(entry.leader), [&](const Endpoint& one) { member = one.member; });
  return member;
}

}  // namespace rhpc
