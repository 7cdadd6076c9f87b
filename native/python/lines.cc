#include "python/lines.h"

#include <algorithm>

namespace rhpc::python {
namespace {

class Table {
 public:
  Table(Pages& pages, uintptr_t address, size_t bytes) : pages_(pages), address_(address), bytes_(bytes) {}

  bool AtEnd() const { return next_ >= bytes_ || pages_.failed(); }

  uint8_t Byte() {
    if (AtEnd()) return 0;
    if (next_ % sizeof part_ == 0) pages_.Copy(address_ + next_, part_, std::min(sizeof part_, bytes_ - next_));
    return part_[next_++ % sizeof part_];
  }

  // Six bits a byte, the lowest first, and the sign in the lowest of all.
  int64_t Signed() {
    int64_t value = 0;
    for (int shift = 0, byte = 64; byte & 64 && shift < 36; shift += 6) value |= int64_t{(byte = Byte()) & 63} << shift;
    return value & 1 ? -(value >> 1) : value >> 1;
  }

 private:
  Pages& pages_;
  const uintptr_t address_;
  const size_t bytes_;
  size_t next_ = 0;
  uint8_t part_[256];
};

// Pairs: so many bytes on, the line changes by so much.
int64_t In39(Table& table, int64_t offset) {
  int64_t line = 0;
  while (!table.AtEnd() && (offset -= table.Byte()) >= 0) line += static_cast<int8_t>(table.Byte());
  return line;
}

// Pairs: the next so many bytes are so many lines on.
std::optional<int64_t> In310(Table& table, int64_t offset) {
  constexpr int8_t kNoLine = -128;
  for (int64_t line = 0; !table.AtEnd();) {
    offset -= table.Byte();
    if (const auto change = static_cast<int8_t>(table.Byte()); change != kNoLine) line += change;
    if (offset < 0) return line;
  }
  return {};
}

// An entry starts with the only byte of it that has the top bit set: four bits of form, three of length.
std::optional<int64_t> From311(Table& table, int64_t offset) {
  for (int64_t line = 0; !table.AtEnd();) {
    const uint8_t first = table.Byte();
    if (first < 128) continue;
    const int form = first >> 3 & 15;
    if (form == 13 || form == 14) line += table.Signed();
    if (form == 11 || form == 12) line += form - 10;
    if ((offset -= 2 * ((first & 7) + 1)) < 0) return line;
  }
  return {};
}

}  // namespace

std::optional<int64_t> LinesAfterFirst(int minor, Pages& pages, uintptr_t address, size_t bytes, int64_t offset) {
  Table table(pages, address, bytes);
  if (minor == 9) return In39(table, offset);
  return minor == 10 ? In310(table, offset) : From311(table, offset);
}

}  // namespace rhpc::python
