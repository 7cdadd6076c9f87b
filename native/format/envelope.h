// The skippable zstd frame that stands before each compressed one, so that a trace can be indexed without decoding it
// and read on after damage.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace rhpc {

struct Envelope {
  uint32_t magic = 0x184D2A5E;
  uint32_t skipped_bytes = 40;
  char signature[4] = {'R', 'H', 'P', 'C'};
  uint16_t version = 0;
  uint16_t kind = 0;   // a FrameKind
  uint32_t index = 0;  // counts the frames of its kind from 0, so that a lost one shows
  uint32_t body_bytes = 0;
  int64_t first_ns = 0;
  int64_t last_ns = 0;
  uint32_t rows = 0;
  uint32_t check = 0;

  uint32_t Checksum() const;
  bool IsIntact() const;
};
static_assert(sizeof(Envelope) == 48);

// Appends padding that every reader skips, at least kPaddingHeaderBytes of it.
constexpr size_t kPaddingHeaderBytes = 8;
void PadTo(size_t size, std::string& bytes);

struct FrameEntry {
  Envelope envelope;
  uint64_t body_offset;
};

struct TraceIndex {
  std::vector<FrameEntry> frames;
  uint64_t damaged_bytes = 0;  // in no whole frame
};

// Fills `out` with up to `bytes` bytes of the trace from `offset`, and returns how many.
using ReadAt = std::function<size_t(uint64_t offset, void* out, size_t bytes)>;

TraceIndex IndexTrace(const ReadAt& read, uint64_t trace_bytes);

}  // namespace rhpc
