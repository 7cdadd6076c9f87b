// One side of a message or a collective, and how it lies in a scratch file. tables/endpoints.ts describes its fields.
#pragma once
#include <cmath>
#include <cstring>
#include <limits>

#include "endpoint_columns.h"
#include "merge/spill.h"

namespace rhpc {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

// Its thread, communicator, place and shape are numbered by the task that wrote it.
struct Endpoint {
  uint32_t flags = 0;
  float share = 1;
  double called_ns = 0, start_ns = 0, end_ns = kNever, since_ns = -kNever, bytes = 0;
  uint32_t thread = 0, communicator = 0, place = 0, shape = 0, sequence = 0;
  int32_t member = 0, peer_or_root = 0, tag_or_count = 0;
};

// Nearly every endpoint fits five words, which is half its size. The others are stored whole, in two records of that
// size. Either form starts with its flags.
inline constexpr size_t kEndpointRecordBytes = 40;
static_assert(sizeof(Endpoint) == 2 * kEndpointRecordBytes);

namespace brief {
template <int kWord, int kShift, int kBits>
struct Field {
  static uint64_t Get(const uint64_t* words) { return words[kWord] << (64 - kShift - kBits) >> (64 - kBits); }
  // Returns the bits that do not fit.
  static uint64_t Put(uint64_t* words, uint64_t value) {
    words[kWord] |= value << kShift;
    return value >> kBits;
  }
};
using Flags = Field<0, 0, 8>;
using IsWhole = Field<0, 8, 1>;
using Shape = Field<0, 9, 9>;
using Called = Field<0, 18, 46>;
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
inline constexpr uint32_t kWholeFlag = 1 << 8;
}  // namespace brief

[[gnu::noinline]] inline void StoreWhole(Endpoint one, SpillWriter& spill, size_t partition) {
  one.flags |= brief::kWholeFlag;
  for (size_t at = 0; at < sizeof one; at += kEndpointRecordBytes) {
    std::memcpy(spill.Add(partition), reinterpret_cast<const char*>(&one) + at, kEndpointRecordBytes);
  }
}

// Times and sizes are whole numbers.
inline void Store(const Endpoint& one, SpillWriter& spill, size_t partition) {
  using namespace brief;
  // A negative value comes out too large for its field.
  const auto whole = [](double value) -> uint64_t { return static_cast<int64_t>(value); };
  uint64_t words[5] = {};
  const uint64_t before = one.since_ns == -kNever ? 0 : whole(one.called_ns - one.since_ns) + 1;
  const uint64_t beyond = Flags::Put(words, one.flags) | Shape::Put(words, one.shape) |
                          Called::Put(words, whole(one.called_ns)) | Member::Put(words, one.member) |
                          AfterPeerOrRoot::Put(words, one.peer_or_root + 1u) | Thread::Put(words, one.thread) |
                          Place::Put(words, one.place) | Sequence::Put(words, one.sequence) |
                          AfterTagOrCount::Put(words, one.tag_or_count + 1u) |
                          Communicator::Put(words, one.communicator) | Bytes::Put(words, whole(one.bytes)) |
                          InStepBefore::Put(words, before) | ToStart::Put(words, whole(one.start_ns - one.called_ns)) |
                          Length::Put(words, one.end_ns == kNever ? UINT64_MAX : whole(one.end_ns - one.start_ns));
  if (beyond != 0 || one.share != 1 || one.since_ns > one.called_ns) return StoreWhole(one, spill, partition);
  auto* out = reinterpret_cast<uint64_t*>(spill.Add(partition));
  for (size_t word = 0; word < 5; word++) out[word] = words[word];
}

// Calls `use` with the endpoint that starts at `record`, and returns its size.
template <typename Use>
[[gnu::always_inline]] inline size_t Fetch(const char* record, Use use) {
  using namespace brief;
  const auto* words = reinterpret_cast<const uint64_t*>(record);
  if (__builtin_expect(IsWhole::Get(words), false)) {
    Endpoint stored;
    std::memcpy(&stored, record, sizeof stored);
    stored.flags &= ~kWholeFlag;
    use(stored);
    return sizeof stored;
  }
  const int64_t called = Called::Get(words), start = called + ToStart::Get(words), before = InStepBefore::Get(words);
  Endpoint one;
  one.flags = Flags::Get(words);
  one.called_ns = called;
  one.start_ns = start;
  one.end_ns = start + static_cast<int64_t>(Length::Get(words));
  if (before != 0) one.since_ns = called - (before - 1);
  one.bytes = static_cast<int64_t>(Bytes::Get(words));
  one.thread = Thread::Get(words);
  one.communicator = Communicator::Get(words);
  one.place = Place::Get(words);
  one.shape = Shape::Get(words);
  one.sequence = Sequence::Get(words);
  one.member = Member::Get(words);
  one.peer_or_root = AfterPeerOrRoot::Get(words) - 1;
  one.tag_or_count = AfterTagOrCount::Get(words) - 1;
  use(one);
  return kEndpointRecordBytes;
}

// The sender and the receiver of a message, as member indexes.
inline uint32_t SourceOf(const Endpoint& one) {
  return one.flags & EndpointFlag::kReceive ? one.peer_or_root : one.member;
}
inline uint32_t DestinationOf(const Endpoint& one) {
  return one.flags & EndpointFlag::kReceive ? one.member : one.peer_or_root;
}

// 32 well-stirred bits of two words.
inline uint32_t Stir(uint64_t first, uint64_t second) {
  uint64_t hash = first * 0x9E3779B97F4A7C15u + second * 0xC2B2AE3D27D4EB4Fu;
  hash ^= hash >> 29;
  return hash * 0xBF58476D1CE4E5B9u >> 32;
}

inline uint64_t Pair(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

}  // namespace rhpc
