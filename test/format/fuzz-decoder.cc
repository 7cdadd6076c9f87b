// libFuzzer's way into the trace reader. The input is read as a whole trace and, since a fuzzer cannot forge zstd's
// checksum, also as the body of one frame.
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>

#include "format/decoder.h"
#include "format/envelope.h"

namespace {

// Does all that the addon would, into arrays of the exact size.
void Decode(std::string_view frame) try {
  static rhpc::FrameDecoder decoder;
  decoder.DecodeInfo(frame);
  decoder.OpenTables(frame);
  std::vector<double> text_ids;
  for (const std::string_view text : decoder.texts()) text_ids.push_back(std::string(text).size());
  for (size_t table = 0; table < rhpc::kTableCount; table++) {
    const std::unique_ptr<double[]> values(new double[decoder.rows(table) * rhpc::kTables[table].column_count]);
    decoder.DecodeTable(table, text_ids.data(), 0, values.get(), decoder.rows(table));
  }
} catch (const rhpc::DamagedFrame&) {
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const auto read = [&](uint64_t offset, void* out, size_t bytes) {
    return input.copy(static_cast<char*>(out), bytes, offset);
  };
  for (const auto& [envelope, offset] : rhpc::IndexTrace(read, size).frames) {
    Decode(input.substr(offset, envelope.body_bytes));
  }

  static ZSTD_CCtx* zstd = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(size), 0);
  frame.resize(ZSTD_compress2(zstd, frame.data(), frame.size(), data, size));
  Decode(frame);
  return 0;
}
