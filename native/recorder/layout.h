// Gives each frame its index and its place in a trace that must stay under a limit.
//
//   info  events state  events state  …  │ slot A │ slot B │  events  events  …  info (ending)
//
// Frames are appended. What is soon outdated can go into two slots instead, which are overwritten in turn, so that one
// is always whole. Slots that become too small are left behind for larger ones. Room for those and for the ending is
// set aside.
#pragma once
#include <array>
#include <functional>
#include <string>

#include "base/json.h"
#include "format/encoder.h"

namespace rhpc {

class Layout {
 public:
  static constexpr uint64_t kLeastLimit = 16'000;

  using Put = std::function<void(uint64_t offset, std::string bytes)>;
  explicit Layout(Put put) : put_(std::move(put)) {}

  void SetLimit(uint64_t bytes) { limit_ = std::max(bytes, kLeastLimit); }

  uint64_t size() const { return size_; }
  uint64_t free_bytes() const;
  uint32_t event_frames() const { return counts_[FrameKind::kEvents]; }
  FrameEncoder& encoder() { return encoder_; }

  // With the next index of its kind. A draft has that of the next frame of events.
  std::string Encode(const Frame& frame, FrameKind::Value kind, int64_t now_ns);
  std::string Encode(const JsonObject& info, int64_t now_ns);

  // These do nothing, and return false, where there is no room. What names the process or its ending has room of its
  // own.
  bool Append(std::string frame, FrameKind::Value kind);
  bool AppendEssential(const JsonObject& info, int64_t now_ns);

  // The frames are a draft, a state and an info, or some of those.
  bool FillSlot(std::string frames, int64_t now_ns);

 private:
  uint64_t NextSlotBytes(uint64_t after) const;
  uint64_t SlotsToCome() const;
  bool MakeSlots(uint64_t needed, std::string first, int64_t now_ns);
  void PutAtEnd(std::string bytes);

  Put put_;
  FrameEncoder encoder_;
  std::array<uint32_t, FrameKind::kDraft> counts_{};
  uint64_t limit_ = UINT64_MAX, size_ = 0, slots_at_ = 0, slot_bytes_ = 0;
  std::array<uint64_t, 2> used_bytes_{};
  int next_slot_ = 0;
};

}  // namespace rhpc
