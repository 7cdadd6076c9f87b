#include "recorder/layout.h"

#include <algorithm>
#include <utility>

namespace rhpc {
namespace {

constexpr uint64_t kFirstSlotBytes = 6 << 10, kMostSlotBytes = 384 << 10, kSlotGrowth = 4, kSlotsInfoBytes = 160;
constexpr uint64_t kMostEssentialBytes = 64 << 10;

}  // namespace

uint64_t Layout::free_bytes() const {
  return limit_ - std::min(limit_, size_ + SlotsToCome() + std::min(limit_ / 16, kMostEssentialBytes));
}

// 0 if no larger ones may come.
uint64_t Layout::NextSlotBytes(uint64_t after) const {
  const uint64_t most = std::clamp(limit_ / 16, std::min(limit_ / 4, 2 * kFirstSlotBytes), kMostSlotBytes);
  const uint64_t next = after ? after * kSlotGrowth : kFirstSlotBytes;
  return 2 * after > most ? 0 : 2 * next >= most ? most : next;
}

uint64_t Layout::SlotsToCome() const {
  uint64_t sum = 0;
  for (uint64_t bytes = slot_bytes_; (bytes = NextSlotBytes(bytes));) sum += 2 * bytes + kSlotsInfoBytes;
  return sum;
}

std::string Layout::Encode(const Frame& frame, FrameKind::Value kind, int64_t now_ns) {
  std::string bytes;
  encoder_.EncodeTables(frame, kind, kind == FrameKind::kDraft ? event_frames() : counts_[kind], now_ns, bytes);
  return bytes;
}

std::string Layout::Encode(const JsonObject& info, int64_t now_ns) {
  std::string bytes;
  encoder_.EncodeInfo(info.json(), counts_[FrameKind::kInfo], now_ns, bytes);
  return bytes;
}

bool Layout::Append(std::string frame, FrameKind::Value kind) {
  if (frame.size() > free_bytes()) return false;
  counts_[kind]++;
  PutAtEnd(std::move(frame));
  return true;
}

// A trace without its first frame would be nobody's.
bool Layout::AppendEssential(const JsonObject& info, int64_t now_ns) {
  std::string frame = Encode(info, now_ns);
  if (size_ > 0 && size_ + SlotsToCome() + frame.size() > limit_) return false;
  counts_[FrameKind::kInfo]++;
  PutAtEnd(std::move(frame));
  return true;
}

// Of the padding, only what has held frames is written again.
bool Layout::FillSlot(std::string frames, int64_t now_ns) {
  const uint64_t needed = frames.size() + kPaddingHeaderBytes;
  if (needed > slot_bytes_) return MakeSlots(needed, std::move(frames), now_ns);
  counts_[FrameKind::kState]++, counts_[FrameKind::kInfo]++;
  PadTo(slot_bytes_, frames);
  frames.resize(std::max(needed, std::exchange(used_bytes_[next_slot_], needed)));
  put_(slots_at_ + next_slot_ * slot_bytes_, std::move(frames));
  next_slot_ ^= 1;
  return true;
}

bool Layout::MakeSlots(uint64_t needed, std::string first, int64_t now_ns) {
  uint64_t bytes = NextSlotBytes(slot_bytes_);
  while (bytes && bytes < needed) bytes = NextSlotBytes(bytes);
  if (!bytes || size_ + 2 * bytes + kSlotsInfoBytes > limit_) return false;
  counts_[FrameKind::kState]++, counts_[FrameKind::kInfo]++;
  slots_at_ = size_, slot_bytes_ = bytes, used_bytes_ = {needed, 0}, next_slot_ = 1;
  PadTo(bytes, first);
  PadTo(2 * bytes, first);
  first += Encode(JsonObject().Add("slots", JsonObject().Add("offset", slots_at_).Add("bytes", 2 * bytes)), now_ns);
  counts_[FrameKind::kInfo]++;
  PutAtEnd(std::move(first));
  return true;
}

void Layout::PutAtEnd(std::string bytes) {
  const uint64_t offset = std::exchange(size_, size_ + bytes.size());
  put_(offset, std::move(bytes));
}

}  // namespace rhpc
