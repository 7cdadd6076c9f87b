// The tests hold every number here against the headers of each version.
#include "python/layout.h"

#include <cstring>

namespace rhpc::python {
namespace {

// clang-format off
constexpr Layout kFixedLayouts[] = {
//     runtime        interpreter   thread                   c_frame  frame                 code
  {9,  {16, 32, 568}, {0, 8, 816},  {8, 16, 176, 24, 0, 0},  {0, 0},  {24, 32, 104, 116, 0}, {104, 112, 40, 120, 0, 0},
       {8, 16, 32}, {16, 32, 2, 48, 72}},
  {10, {16, 32, 568}, {0, 8, 816},  {8, 16, 176, 24, 48, 0}, {8, 0},  {24, 32, 96, 0, 0},   {104, 112, 40, 120, 0, 0},
       {8, 16, 32}, {16, 32, 2, 48, 72}},
  {11, {24, 40, 576}, {0, 16, 848}, {8, 16, 152, 0, 56, 0},  {16, 8}, {48, 32, 56, 68, 0},  {112, 128, 72, 136, 184, 0},
       {8, 16, 32}, {16, 32, 2, 48, 72}},
  {12, {24, 40, 0},   {0, 72, 312}, {8, 16, 136, 0, 56, 24}, {8, 0},  {8, 0, 56, 70, 0},    {112, 128, 68, 136, 192, 0},
       {8, 16, 32}, {16, 32, 2, 40, 56}},
};
// clang-format on

// _Py_DebugOffsets is a row of groups, each of which starts with the size of the structure that it describes.
struct Groups {
  size_t runtime, interpreter, thread, frame, code, object, bytes, text, gc;
};
constexpr Groups kGroups313 = {3, 6, 19, 28, 34, 44, 64, 67, 71}, kGroups314 = {3, 6, 22, 31, 39, 50, 74, 77, 81};

std::optional<Layout> FromDebugOffsets(uint32_t version, const DebugOffsets& words) {
  if (std::memcmp(words.data(), "xdebugpy", 8) != 0 || words[1] != version) return {};
  const int minor = version >> 16 & 255;
  const bool is_314 = minor == 14, has_copies = is_314 && words[2];
  const Groups& at = is_314 ? kGroups314 : kGroups313;
  bool makes_sense = true;
  const auto field = [&](size_t group, size_t index) {
    makes_sense &= words[group + index] < words[group] && words[group] < 1 << 24;
    return static_cast<Layout::Offset>(words[group + index]);
  };
  const auto text_bytes = static_cast<Layout::Offset>(words[at.text + 3]);
  const Layout layout = {
      minor,
      {field(at.runtime, 1), field(at.runtime, 2), 0},
      {field(at.interpreter, 2), field(at.interpreter, 3), field(at.interpreter, 4 + is_314) + field(at.gc, 1)},
      {field(at.thread, 2), field(at.thread, 3), field(at.thread, 5), field(at.thread, 4), 0, field(at.thread, 8)},
      {0, 0},
      {field(at.frame, 1), field(at.frame, 2), field(at.frame, 3), field(at.frame, 5),
       has_copies ? field(at.frame, 7) : 0},
      {field(at.code, 1), field(at.code, 3), field(at.code, 5), field(at.code, 4), field(at.code, 9),
       has_copies ? field(at.code, 10) : 0},
      {field(at.object, 1), field(at.bytes, 1), field(at.bytes, 2)},
      {field(at.text, 2), field(at.text, 1), has_copies ? 8u : 2u, text_bytes, text_bytes + 16},
  };
  return makes_sense ? std::optional(layout) : std::nullopt;
}

}  // namespace

std::optional<Layout> LayoutOf(uint32_t version, const DebugOffsets& debug_offsets) {
  constexpr uint32_t kReleaseCandidate = 0xC;
  const int minor = version >> 16 & 255;
  // Structures still change between betas.
  if (version >> 24 != 3 || (version >> 4 & 15) < kReleaseCandidate) return {};
  for (const Layout& layout : kFixedLayouts) {
    if (layout.minor == minor) return layout;
  }
  return minor == 13 || minor == 14 ? FromDebugOffsets(version, debug_offsets) : std::nullopt;
}

}  // namespace rhpc::python
