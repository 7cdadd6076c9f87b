// A whole small trace that can stand in for the real one: all its info, totals and the latest events, and its state.
// It shows how a staged job is doing, and takes the place of a trace whose room the app needs.
#pragma once
#include <string>

#include "format/encoder.h"
#include "process/json.h"
#include "recorder/tail.h"

namespace rhpc {

class Snapshot {
 public:
  // The frames that seldom change, and those that follow them.
  struct Bytes {
    std::string head, body;
  };

  void Absorb(const Frame& frame) { tail_.Absorb(frame); }
  void NoteNewInfo() { head_.clear(); }
  uint64_t unsummed_rows() const { return tail_.unsummed_rows(); }

  Bytes Encode(FrameEncoder& encoder, JsonObject introduction, JsonObject changing_info, std::string_view reason,
               const Frame& state, int64_t now_ns);

 private:
  Tail tail_{/*keeps_events=*/true};
  Frame scratch_;
  std::string head_;
  uint32_t count_ = 0;
};

}  // namespace rhpc
