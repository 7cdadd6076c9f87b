// How endpoints lie in a scratch file. Each takes the shortest of three forms that holds it exactly:
//
// - A sequel, of 2 words, is like the last brief one in its partition but for its times and sequence number.
// - A brief one, of 5 words, has narrow fields.
// - A whole one, of 10 words, is the struct.
#pragma once
#include <cstring>

#include "merge/endpoint.h"
#include "merge/spill.h"

namespace rhpc {

template <int kWord, int kShift, int kBits>
struct Field {
  static uint64_t Get(const uint64_t* words) { return words[kWord] << (64 - kShift - kBits) >> (64 - kBits); }
  // Returns the bits that do not fit.
  static uint64_t Put(uint64_t* words, uint64_t value) {
    words[kWord] |= value << kShift;
    return value >> kBits;
  }
};

// Both other forms start with the flags, and leave this bit clear.
using IsSequel = Field<0, 63, 1>;

struct Brief {
  static constexpr size_t kWords = 5;
  using Flags = Field<0, 0, 8>;
  using IsWhole = Field<0, 8, 1>;
  using Shape = Field<0, 9, 8>;
  using Called = Field<0, 17, 46>;
  using Member = Field<1, 0, 17>;
  using AfterPeerOrRoot = Field<1, 17, 17>;
  using Thread = Field<1, 34, 14>;
  using Place = Field<1, 48, 16>;
  using Sequence = Field<2, 0, 26>;
  using AfterTagOrCount = Field<2, 26, 24>;
  using Communicator = Field<2, 50, 14>;
  using Bytes = Field<3, 0, 32>;
  using InStepBefore = Field<3, 32, 32>;  // counts from 1; 0 for never
  using ToStart = Field<4, 0, 32>;
  using Length = Field<4, 32, 32>;
};

struct Sequel {
  static constexpr size_t kWords = 2;
  using CalledLater = Field<0, 0, 32>;
  using InStepBefore = Field<0, 32, 31>;
  using SequenceLater = Field<1, 0, 6>;
  using ToStart = Field<1, 6, 29>;
  using Length = Field<1, 35, 29>;
};

inline constexpr uint32_t kWholeFlag = 1 << 8;

class EndpointWriter {
 public:
  EndpointWriter(const std::string& path, size_t partitions)
      : partitions_(partitions), spill_(path, partitions * kLanes, sizeof(uint64_t)), leaders_(partitions * kLanes) {}

  // `hash` picks the partition. Times and sizes are whole numbers.
  void Add(const Endpoint& one, uint32_t hash, bool stays_on_node) {
    const size_t lane = (hash * partitions_ >> 32) * kLanes + stays_on_node;
    if (one.share != 1 || one.since_ns > one.called_ns || one.end_ns == kNever) return AddWhole(one, lane);
    // A negative value comes out too large for its field.
    const auto whole = [](double value) -> uint64_t { return static_cast<int64_t>(value); };
    const uint64_t before = one.since_ns == -kNever ? 0 : whole(one.called_ns - one.since_ns) + 1;
    const uint64_t to_start = whole(one.start_ns - one.called_ns), length = whole(one.end_ns - one.start_ns);

    Endpoint& leader = leaders_[lane];
    if (AreAlike(one, leader)) {
      uint64_t words[Sequel::kWords] = {};
      const uint64_t beyond =
          IsSequel::Put(words, 1) | Sequel::CalledLater::Put(words, whole(one.called_ns - leader.called_ns)) |
          Sequel::SequenceLater::Put(words, one.sequence - leader.sequence) | Sequel::InStepBefore::Put(words, before) |
          Sequel::ToStart::Put(words, to_start) | Sequel::Length::Put(words, length);
      if (beyond == 0) return AddWords(words, lane);
    }
    uint64_t words[Brief::kWords] = {};
    const uint64_t beyond =
        Brief::Flags::Put(words, one.flags) | Brief::Shape::Put(words, one.shape) |
        Brief::Called::Put(words, whole(one.called_ns)) | Brief::Member::Put(words, one.member) |
        Brief::AfterPeerOrRoot::Put(words, one.peer_or_root + 1u) | Brief::Thread::Put(words, one.thread) |
        Brief::Place::Put(words, one.place) | Brief::Sequence::Put(words, one.sequence) |
        Brief::AfterTagOrCount::Put(words, one.tag_or_count + 1u) | Brief::Communicator::Put(words, one.communicator) |
        Brief::Bytes::Put(words, whole(one.bytes)) | Brief::InStepBefore::Put(words, before) |
        Brief::ToStart::Put(words, to_start) | Brief::Length::Put(words, length);
    if (beyond != 0) return AddWhole(one, lane);
    leader = one;
    AddWords(words, lane);
  }

  // Returns the bytes in each lane of each partition.
  std::vector<size_t> Close() {
    leaders_ = {};
    return spill_.Close();
  }

 private:
  // Before a lane's first brief endpoint, its leader is like no other.
  struct Leader : Endpoint {
    Leader() { flags = kWholeFlag; }
  };

  static bool AreAlike(const Endpoint& a, const Endpoint& b) {
    return ((a.flags ^ b.flags) | (a.thread ^ b.thread) | (a.communicator ^ b.communicator) | (a.place ^ b.place) |
            (a.shape ^ b.shape) | (a.member ^ b.member) | (a.peer_or_root ^ b.peer_or_root) |
            (a.tag_or_count ^ b.tag_or_count)) == 0 &&
           a.bytes == b.bytes;
  }

  template <size_t kWords>
  void AddWords(const uint64_t (&words)[kWords], size_t lane) {
    for (const uint64_t word : words) *reinterpret_cast<uint64_t*>(spill_.Add(lane, sizeof word)) = word;
  }

  [[gnu::noinline]] void AddWhole(Endpoint one, size_t lane) {
    one.flags |= kWholeFlag;
    uint64_t words[sizeof one / sizeof(uint64_t)];
    std::memcpy(words, &one, sizeof one);
    AddWords(words, lane);
  }

  size_t partitions_;
  SpillWriter spill_;
  std::vector<Leader> leaders_;
};

inline bool IsBrief(const uint64_t* words) { return !IsSequel::Get(words) && !Brief::IsWhole::Get(words); }

inline size_t WordsOf(const uint64_t* words) {
  return IsSequel::Get(words) ? Sequel::kWords : IsBrief(words) ? Brief::kWords : sizeof(Endpoint) / sizeof *words;
}

// Calls `use` with the endpoint that starts at `words`. `leader` is the brief one that a sequel follows, and otherwise
// the endpoint itself.
template <typename Use>
[[gnu::always_inline]] inline void Fetch(const uint64_t* words, const uint64_t* leader, Use use) {
  if (__builtin_expect(Brief::IsWhole::Get(leader), false)) {
    Endpoint stored;
    std::memcpy(static_cast<void*>(&stored), words, sizeof stored);
    stored.flags &= ~kWholeFlag;
    return use(stored);
  }
  Endpoint one;
  one.sequence = Brief::Sequence::Get(leader);
  int64_t called = Brief::Called::Get(leader), before, to_start, length;
  if (words == leader) {
    before = Brief::InStepBefore::Get(words);
    to_start = Brief::ToStart::Get(words);
    length = Brief::Length::Get(words);
  } else {
    one.sequence += Sequel::SequenceLater::Get(words);
    called += Sequel::CalledLater::Get(words);
    before = Sequel::InStepBefore::Get(words);
    to_start = Sequel::ToStart::Get(words);
    length = Sequel::Length::Get(words);
  }
  one.called_ns = called;
  one.start_ns = called + to_start;
  one.end_ns = called + to_start + length;
  if (before != 0) one.since_ns = called - (before - 1);
  one.flags = Brief::Flags::Get(leader);
  one.bytes = static_cast<int64_t>(Brief::Bytes::Get(leader));
  one.thread = Brief::Thread::Get(leader);
  one.communicator = Brief::Communicator::Get(leader);
  one.place = Brief::Place::Get(leader);
  one.shape = Brief::Shape::Get(leader);
  one.member = Brief::Member::Get(leader);
  one.peer_or_root = Brief::AfterPeerOrRoot::Get(leader) - 1;
  one.tag_or_count = Brief::AfterTagOrCount::Get(leader) - 1;
  use(one);
}

}  // namespace rhpc
