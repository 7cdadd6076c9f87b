// Turns a frame into its envelope and compressed body. docs/trace-format.md gives the layout.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "format/envelope.h"
#include "format/frame.h"

struct ZSTD_CCtx_s;

namespace rhpc {

// Both calls append to `out`, and throw std::exception when memory runs out or the frame is past the format's limits.
// A frame's time range takes in all its times and `now_ns`.
class FrameEncoder {
 public:
  FrameEncoder();
  ~FrameEncoder();
  FrameEncoder(const FrameEncoder&) = delete;
  FrameEncoder& operator=(const FrameEncoder&) = delete;

  void EncodeTables(const Frame& frame, FrameKind::Value kind, uint32_t index, int64_t now_ns, std::string& out);
  void EncodeInfo(std::string_view json, uint32_t index, int64_t now_ns, std::string& out);

 private:
  void PutVarint(uint64_t value);
  // `varying` has a bit for each column so far that is not constant.
  void PutColumn(const Table& table, size_t index, ColumnSchema schema, uint32_t varying);
  void PutResiduals(const uint64_t* residuals, size_t rows, bool constant, bool noisy);
  void Compress(Envelope envelope, std::string_view body, std::string& out);

  ZSTD_CCtx_s* zstd_;
  std::string body_;
  std::vector<size_t> block_ends_;
  std::vector<uint64_t> residuals_;
};

}  // namespace rhpc
