// One side of a message or a collective. tables/endpoints.ts describes its fields.
#pragma once
#include <cmath>
#include <limits>

#include "endpoint_columns.h"

namespace rhpc {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

// Its thread, communicator, place and shape are numbered by the task that wrote it.
struct Endpoint {
  uint32_t flags = 0, thread = 0;
  double called_ns = 0, start_ns = 0, end_ns = kNever, since_ns = -kNever, bytes = 0;
  float share = 1;
  uint32_t communicator = 0, place = 0, shape = 0, sequence = 0;
  int32_t member = 0, peer_or_root = 0, tag_or_count = 0;
};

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
