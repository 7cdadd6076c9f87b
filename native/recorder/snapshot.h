// A whole small trace that can stand in for the real one: all its info, a tail of the whole run, and its state.
// It shows how a staged job is doing, and takes the place of a trace whose room the app needs.
#pragma once
#include <string>

#include "base/json.h"
#include "format/encoder.h"
#include "recorder/tail.h"
#include "stacks/tree.h"

namespace rhpc {

class Snapshot {
 public:
  // The frames that seldom change, and those that follow them.
  struct Bytes {
    std::string head, body;
  };

  explicit Snapshot(int64_t origin_real_ns) : tail_(/*keeps_events=*/true, origin_real_ns) {}

  void Absorb(const Frame& frame) { tail_.Absorb(frame); }
  void NoteNewInfo() { info_.clear(); }
  uint64_t unsummed_rows() const { return tail_.unsummed_rows(); }

  // To stay within `most_bytes` it leaves out the stacks, and then grows coarser.
  Bytes Encode(FrameEncoder& encoder, JsonObject introduction, JsonObject changing_info, std::string_view reason,
               const Frame& state, uint64_t most_bytes, int64_t now_ns);

 private:
  void EncodeNewStacks(FrameEncoder& encoder, int64_t now_ns);

  Tail tail_;
  Frame scratch_;
  std::string info_, stacks_;
  StackTree::Written stacks_written_;
  uint32_t count_ = 0, stack_frames_ = 0;
};

}  // namespace rhpc
