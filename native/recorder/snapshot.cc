#include "recorder/snapshot.h"

#include "recorder/info.h"

namespace rhpc {

std::string Snapshot::Encode(FrameEncoder& encoder, JsonObject introduction, JsonObject changing_info,
                             const Frame& state, int64_t now_ns) {
  if (first_frame_.empty()) {
    CopyAllInfo(introduction);
    encoder.EncodeInfo(introduction.json(), 0, 0, first_frame_);
  }
  std::string bytes = first_frame_;
  scratch_.Clear();
  tail_.CopyTo(scratch_);
  encoder.EncodeTables(scratch_, FrameKind::kTail, 0, now_ns, bytes);
  encoder.EncodeTables(state, FrameKind::kState, 0, now_ns, bytes);
  changing_info.Add("summed", JsonObject().Text("reason", "snapshot").Number("from_ns", 0).json());
  encoder.EncodeInfo(changing_info.json(), 1, now_ns, bytes);
  return bytes;
}

}  // namespace rhpc
