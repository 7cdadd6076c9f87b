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

// Nearly every endpoint fits this, in half the room. The others are stored whole, in two records of this size. Either
// form starts with its flags.
struct BriefEndpoint {
  uint64_t flags : 8, whole : 1, shape : 9, called_ns : 46;
  uint64_t member : 17, after_peer_or_root : 17, thread : 14, place : 16;
  uint64_t sequence : 26, after_tag_or_count : 24, communicator : 14;
  uint32_t bytes, in_step_before_ns, to_start_ns, length_ns;
};
inline constexpr size_t kEndpointRecordBytes = sizeof(BriefEndpoint);
inline constexpr uint32_t kWholeFlag = 1 << 8;
inline constexpr uint32_t kNeverInStep = UINT32_MAX;
static_assert(kEndpointRecordBytes == 40 && sizeof(Endpoint) == 2 * kEndpointRecordBytes);

// Times and sizes are whole numbers.
[[gnu::always_inline]] inline void Store(const Endpoint& one, SpillWriter& spill, size_t partition) {
  // A negative or infinite value comes out too large for its field.
  const auto whole = [](double value) -> uint64_t { return static_cast<int64_t>(value < 0x1p62 ? value : 0x1p62); };
  const uint64_t called = whole(one.called_ns), bytes = whole(one.bytes);
  const uint64_t to_start = whole(one.start_ns - one.called_ns), length = whole(one.end_ns - one.start_ns);
  const uint64_t before = one.since_ns == -kNever ? kNeverInStep : whole(one.called_ns - one.since_ns);
  const uint32_t member = one.member, peer = one.peer_or_root + 1u, tag = one.tag_or_count + 1u;
  const uint64_t beyond = called >> 46 | (bytes | to_start | length | before) >> 32 | (member | peer) >> 17 |
                          (one.thread | one.communicator) >> 14 | one.place >> 16 | one.shape >> 9 |
                          one.sequence >> 26 | tag >> 24;
  if (beyond == 0 && one.share == 1 && (before != kNeverInStep || one.since_ns == -kNever)) {
    BriefEndpoint brief = {};
    brief.flags = one.flags;
    brief.shape = one.shape;
    brief.called_ns = called;
    brief.member = member;
    brief.after_peer_or_root = peer;
    brief.thread = one.thread;
    brief.place = one.place;
    brief.sequence = one.sequence;
    brief.after_tag_or_count = tag;
    brief.communicator = one.communicator;
    brief.bytes = bytes;
    brief.in_step_before_ns = before;
    brief.to_start_ns = to_start;
    brief.length_ns = length;
    *reinterpret_cast<BriefEndpoint*>(spill.Add(partition)) = brief;
    return;
  }
  Endpoint marked = one;
  marked.flags |= kWholeFlag;
  for (size_t at = 0; at < sizeof marked; at += kEndpointRecordBytes) {
    std::memcpy(spill.Add(partition), reinterpret_cast<const char*>(&marked) + at, kEndpointRecordBytes);
  }
}

// Calls `use` with the endpoint that starts at `record`, and returns its size.
template <typename Use>
[[gnu::always_inline]] inline size_t Fetch(const char* record, Use use) {
  const auto& brief = *reinterpret_cast<const BriefEndpoint*>(record);
  Endpoint one;
  if (__builtin_expect(brief.whole, false)) {
    Endpoint stored;
    std::memcpy(&stored, record, sizeof stored);
    stored.flags &= ~kWholeFlag;
    use(stored);
    return sizeof stored;
  }
  one.flags = brief.flags;
  one.called_ns = static_cast<int64_t>(brief.called_ns);
  one.start_ns = one.called_ns + brief.to_start_ns;
  one.end_ns = one.start_ns + brief.length_ns;
  if (brief.in_step_before_ns != kNeverInStep) one.since_ns = one.called_ns - brief.in_step_before_ns;
  one.bytes = brief.bytes;
  one.thread = brief.thread;
  one.communicator = brief.communicator;
  one.place = brief.place;
  one.shape = brief.shape;
  one.sequence = brief.sequence;
  one.member = brief.member;
  one.peer_or_root = brief.after_peer_or_root - 1;
  one.tag_or_count = brief.after_tag_or_count - 1;
  use(one);
  return sizeof brief;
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
