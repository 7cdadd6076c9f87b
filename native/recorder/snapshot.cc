#include "recorder/snapshot.h"

#include "recorder/info.h"

namespace rhpc {

Snapshot::Bytes Snapshot::Encode(FrameEncoder& encoder, JsonObject introduction, JsonObject changing_info,
                                 std::string_view reason, const Frame& state, int64_t now_ns) {
  if (head_.empty()) {
    CopyAllInfo(introduction);
    encoder.EncodeInfo(introduction.json(), 0, 0, head_);
  }
  std::string body;
  scratch_.Clear();
  tail_.CopyTo(scratch_);
  encoder.EncodeTables(scratch_, FrameKind::kTail, count_, now_ns, body);
  encoder.EncodeTables(state, FrameKind::kState, count_, now_ns, body);
  changing_info.Add("summed", JsonObject().Text("reason", reason).Number("from_ns", 0).json());
  encoder.EncodeInfo(changing_info.json(), ++count_, now_ns, body);
  return {head_, body};
}

}  // namespace rhpc
