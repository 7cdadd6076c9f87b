// A whole small trace that can stand in for a staged one: all its info, totals and the latest events, and its state.
#pragma once
#include <string>

#include "format/encoder.h"
#include "process/json.h"
#include "recorder/tail.h"

namespace rhpc {

class Snapshot {
 public:
  void Absorb(const Frame& frame) { tail_.Absorb(frame); }
  void NoteNewInfo() { first_frame_.clear(); }

  std::string Encode(FrameEncoder& encoder, JsonObject introduction, JsonObject changing_info, const Frame& state,
                     int64_t now_ns);

 private:
  Tail tail_{/*keeps_events=*/true};
  Frame scratch_;
  std::string first_frame_;
};

}  // namespace rhpc
