// The shape of the tables that rccl_functions.h, generated from tables/rccl.ts, fills in.
#pragma once
#include <cstddef>
#include <cstdint>

namespace rhpc::rccl {

enum class Role : uint8_t {
  kCollective,
  kSend,
  kReceive,
  kPut,
  kGroupStart,
  kGroupEnd,
  kSimulatedEnd,
  kInit,
  kInitAll,
  kSplit,
  kShrink,
  kDestroy,
  kPoll,
  kOther,
};

constexpr bool MovesData(Role role) { return role <= Role::kReceive; }
constexpr bool EndsGroup(Role role) { return role == Role::kGroupEnd || role == Role::kSimulatedEnd; }
constexpr bool MakesCommunicator(Role role) { return role >= Role::kInit && role <= Role::kShrink; }

struct Function {
  Role role;
  const char* operation;
  bool has_peer, reduces, vector, per_member;
};

struct Datatype {
  const char* name;
  int64_t bytes;
};

struct UniqueId {
  char bytes[128];
};

enum Result : int { kSuccess = 0, kSystemError = 2, kInProgress = 7 };

constexpr bool Accepted(int result) { return result == kSuccess || result == kInProgress; }

}  // namespace rhpc::rccl
