// How the stand-in runtimes (runtime.cc) report to the stand-in rocprofiler-sdk (sdk.cc).
//
// Payloads are laid out by byte offsets, read from the real headers, and not by the back end's own declarations:
// a slip in those must show.
#pragma once
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

// The release that is played: release.cc.
extern const int kSdkVersion;

struct Bytes {
  alignas(8) char data[168] = {};

  template <typename Value>
  Bytes& Put(size_t offset, Value value) {
    memcpy(data + offset, &value, sizeof value);
    return *this;
  }
};

struct Subscription;

// One traced operation. Like the real SDK, it picks its listeners when it begins, and they hear its end even if their
// context has stopped since. Nested operations on a thread share the outer one's correlation id unless they are calls.
class Traced {
 public:
  enum Kind { kCall, kWork, kNews };
  Traced(const std::string& domain, const std::string& operation, Kind kind);

  void Enter(Bytes payload);
  void Exit(Bytes payload);
  void Tell(Bytes payload);
  // Enters and exits another operation of the domain, which shares this one's correlation ids.
  void Precede(const std::string& operation, Bytes payload) const;
  bool heard() const { return !listeners_.empty(); }

 private:
  void Deliver(int phase, Bytes& payload);

  struct Listener {
    const Subscription* subscription;
    uint64_t external, slot;
  };
  std::vector<Listener> listeners_;
  int domain_, operation_ = -1;
  Kind kind_;
  uint64_t thread_, correlation_ = 0, outer_correlation_ = 0;
};

// The choice of counters for one dispatch, whose 128 bytes of dispatch info are given.
class Counted {
 public:
  explicit Counted(const Bytes& info);
  void Finish(uint64_t start, uint64_t end);

 private:
  Bytes dispatch_;
  uint64_t set_ = 0, slot_ = 0;
};

// 0 if there is none.
uint64_t CountingContext();

// At exit, `drain` runs before the tools are finalised.
void DrainAtExit(void (*drain)());

// Nodes 0 and 1 are CPUs, nodes 2 and 3 are GPUs. Handles have an arbitrary base.
constexpr uint64_t AgentOfNode(int node) { return 7000 + node; }
