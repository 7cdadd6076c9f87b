#include "python/code.h"

#include <algorithm>

#include "python/functions.h"
#include "python/lines.h"

namespace rhpc::python {
namespace {

constexpr int64_t kRecallNs = 250'000'000;
constexpr size_t kMostTableBytes = 256 << 10;

char* AppendUtf8(uint32_t letter, char* to) {
  if (letter == 0 || letter > 0x10FFFF || (letter >= 0xD800 && letter < 0xE000)) letter = 0xFFFD;
  const int more = (letter >= 0x80) + (letter >= 0x800) + (letter >= 0x10000);
  *to++ = more ? 0xFF80 >> more | letter >> 6 * more : letter;
  for (int i = more - 1; i >= 0; i--) *to++ = 0x80 | (letter >> 6 * i & 63);
  return to;
}

}  // namespace

std::optional<SourceLine> CodeReader::Recall(const Position& position, int64_t now_ns) {
  Recent& recent = recent_[(position.code * 3 + position.instruction) * 0x9E3779B97F4A7C15u >> (64 - kRecentBits)];
  if (recent.code == position.code && recent.instruction == position.instruction && now_ns < recent.until_ns) {
    return recent.line;
  }
  const std::optional<SourceLine> line = Read(position);
  if (line) recent = {position.code, position.instruction, now_ns + kRecallNs, *line};
  return line;
}

std::optional<SourceLine> CodeReader::Read(const Position& position) {
  const uintptr_t code = position.code;
  if (!IsA(code, python_.code_type)) return {};
  const auto first_line = pages_.At<int32_t>(code + layout_.code.first_line);
  if (first_line == 0) return SourceLine{nullptr, 0};
  const uintptr_t file = pages_.At(code + layout_.code.file), name = pages_.At(code + layout_.code.name);
  const uintptr_t table = pages_.At(code + layout_.code.lines);
  const int64_t offset = OffsetInBytecode(position);
  if (offset < -2 || offset > INT32_MAX || !IsA(table, python_.bytes_type)) return {};

  const size_t table_bytes = pages_.At(table + layout_.object.bytes_size);
  const std::optional<int64_t> lines_on = LinesAfterFirst(layout_.minor, pages_, table + layout_.object.bytes_data,
                                                          std::min(table_bytes, kMostTableBytes), offset);
  // Generated code may have no table, or a huge one.
  const bool has_lines = table_bytes <= kMostTableBytes && (table_bytes > 0 || layout_.minor == 9);
  const int64_t line = has_lines ? first_line + lines_on.value_or(INT32_MIN) : 0;
  if (line < 0 || line > INT32_MAX) return {};

  const std::string_view file_text = TextAt(file, file_), name_text = TextAt(name, name_);
  if (pages_.failed()) return {};
  return SourceLine{FunctionNamed(file_text, name_text, first_line), static_cast<int>(line)};
}

// Down to -2 in a frame that has not started.
int64_t CodeReader::OffsetInBytecode(const Position& position) {
  if (layout_.minor < 11) return int64_t{static_cast<int32_t>(position.instruction)} * (layout_.minor == 10 ? 2 : 1);
  if (position.copy == 0) return position.instruction - (position.code + layout_.code.bytecode);
  // A count, and then the copies' addresses.
  const uintptr_t copies = pages_.At(position.code + layout_.code.copies);
  return position.instruction - pages_.At(copies + sizeof(uintptr_t) * (uintptr_t{1} + position.copy));
}

std::string_view CodeReader::TextAt(uintptr_t text, TextBuffer& buffer) {
  const uint32_t state = pages_.At<uint32_t>(text + layout_.text.state) >> layout_.text.kind_bit;
  const size_t letter_bytes = state & 7;
  const bool is_compact = state & 8, is_ascii = state & 16;
  if (!IsA(text, python_.text_type) || !is_compact || letter_bytes > 4) return "?";
  const size_t letters = std::min<size_t>(pages_.At(text + layout_.text.length), kMostLetters);
  const uintptr_t data = text + (is_ascii ? layout_.text.ascii_data : layout_.text.other_data);
  char* end = buffer;
  for (size_t i = 0; i < letters; i++) {
    uint32_t letter = 0;
    pages_.Copy(data + i * letter_bytes, &letter, letter_bytes);
    end = AppendUtf8(letter, end);
  }
  return {buffer, static_cast<size_t>(end - buffer)};
}

}  // namespace rhpc::python
