#include "recorder/snapshot.h"

#include "recorder/info.h"

namespace rhpc {

Snapshot::Bytes Snapshot::Encode(FrameEncoder& encoder, JsonObject introduction, JsonObject changing_info,
                                 std::string_view reason, const Frame& state, uint64_t most_bytes, int64_t now_ns) {
  if (info_.empty()) {
    CopyAllInfo(introduction);
    encoder.EncodeInfo(introduction.json(), 0, 0, info_);
  }
  EncodeNewStacks(encoder, now_ns);
  changing_info.Add("summed", JsonObject().Add("reason", reason).Add("from_ns", 0)).Add("windows", JsonList());
  const auto encode_body = [&](bool with_samples) {
    scratch_.Clear();
    tail_.CopyTo(scratch_);
    if (!with_samples) scratch_.table(StackSampleRow::kTable).Truncate(0);
    std::string body;
    encoder.EncodeTables(scratch_, FrameKind::kTail, count_, now_ns, body);
    encoder.EncodeTables(state, FrameKind::kState, count_, now_ns, body);
    encoder.EncodeInfo(changing_info.json(), ++count_, now_ns, body);
    return body;
  };
  const auto fits = [&](const Bytes& bytes) {
    return bytes.head.size() + bytes.body.size() + kPaddingHeaderBytes <= most_bytes;
  };
  Bytes bytes{info_ + stacks_, encode_body(true)};
  if (fits(bytes)) return bytes;
  do {
    bytes = {info_, encode_body(false)};
  } while (!fits(bytes) && tail_.Shrink());
  return bytes;
}

// Now and then, the many small frames are put into one.
void Snapshot::EncodeNewStacks(FrameEncoder& encoder, int64_t now_ns) {
  constexpr uint32_t kMostFrames = 32;
  if (stack_frames_ == kMostFrames) stacks_.clear(), stacks_written_ = {}, stack_frames_ = 0;
  scratch_.Clear();
  if (!StackTree::OfProcess().CopyNew(stacks_written_, scratch_)) return;
  encoder.EncodeTables(scratch_, FrameKind::kStacks, stack_frames_++, now_ns, stacks_);
}

}  // namespace rhpc
