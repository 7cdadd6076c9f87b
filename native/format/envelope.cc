#include "format/envelope.h"

#include <algorithm>
#include <cstring>
#include <string_view>

namespace rhpc {
namespace {

constexpr uint32_t kPaddingMagic = 0x184D2A5F;
constexpr size_t kFixedBytes = offsetof(Envelope, version);

// The offset of the next bytes at or after `from` that start like an envelope, or `end`.
uint64_t FindEnvelope(const ReadAt& read, uint64_t from, uint64_t end) {
  const Envelope blank;
  const std::string_view wanted(reinterpret_cast<const char*>(&blank), kFixedBytes);
  char window[4096];
  while (from + sizeof(Envelope) <= end) {
    const size_t got = read(from, window, std::min<uint64_t>(sizeof window, end - from));
    if (got < sizeof(Envelope)) break;
    const size_t at = std::string_view(window, got).find(wanted);
    if (at != std::string_view::npos) return from + at;
    from += got - kFixedBytes + 1;
  }
  return end;
}

// The length of the padding that starts with these bytes, or 0.
uint64_t PaddingBytes(const Envelope& head) {
  return head.magic == kPaddingMagic ? kPaddingHeaderBytes + uint64_t{head.skipped_bytes} : 0;
}

}  // namespace

uint32_t Envelope::Checksum() const {
  const auto* bytes = reinterpret_cast<const uint8_t*>(this);
  uint32_t fnv1a = 2166136261u;
  for (size_t i = 0; i < offsetof(Envelope, check); i++) fnv1a = (fnv1a ^ bytes[i]) * 16777619u;
  return fnv1a;
}

bool Envelope::IsIntact() const {
  const Envelope blank;
  return std::memcmp(this, &blank, kFixedBytes) == 0 && check == Checksum();
}

void PadTo(size_t size, std::string& bytes) {
  const uint32_t header[] = {kPaddingMagic, static_cast<uint32_t>(size - bytes.size() - kPaddingHeaderBytes)};
  bytes.append(reinterpret_cast<const char*>(header), sizeof header).resize(size);
}

TraceIndex IndexTrace(const ReadAt& read, uint64_t trace_bytes) {
  TraceIndex index;
  uint64_t at = 0;
  while (at < trace_bytes) {
    const uint64_t left = trace_bytes - at;
    Envelope envelope;
    const size_t got = read(at, &envelope, std::min<uint64_t>(sizeof envelope, left));
    if (got == sizeof envelope && envelope.IsIntact() && envelope.body_bytes <= left - sizeof envelope) {
      index.frames.push_back({envelope, at + sizeof envelope});
      at += sizeof envelope + envelope.body_bytes;
    } else if (const uint64_t padding = got >= kPaddingHeaderBytes ? PaddingBytes(envelope) : 0;
               padding > 0 && padding <= left) {
      at += padding;
    } else {
      const uint64_t next = FindEnvelope(read, at + 1, trace_bytes);
      index.damaged_bytes += next - at;
      at = next;
    }
  }
  return index;
}

}  // namespace rhpc
