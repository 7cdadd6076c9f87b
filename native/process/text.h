// Taking apart the texts of variables, /proc and /sys.
#pragma once
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rhpc {

inline bool StartsWith(std::string_view text, std::string_view start) { return text.substr(0, start.size()) == start; }
inline bool EndsWith(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}
inline std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view Trim(std::string_view text);

// Sixteen hexadecimal digits.
std::string ShortHash(std::string_view text);

// Two separators in a row give an empty piece; one at the end does not.
std::vector<std::string_view> Split(std::string_view text, char separator);

// Decimal digits alone, with or without blanks around them.
std::optional<uint64_t> ParseNumber(std::string_view text);

// Bytes, as in `4096`, `1.5G` or `200 MB`. The units are powers of 1000, or of 1024 as in `GiB`.
std::optional<uint64_t> ParseSize(std::string_view text);

// What follows `key` and a colon or blanks on the first line that has them.
std::string_view FieldOf(std::string_view lines, std::string_view key);

// A list as in `0-3,64` or, with a stride, `8-14:2`.
class NumberList {
 public:
  static std::optional<NumberList> Parse(std::string_view text);
  bool Contains(uint64_t number) const;
  bool Overlaps(const NumberList& other) const;
  uint64_t Least() const;
  uint64_t Count() const;

 private:
  struct Range {
    uint64_t first, last, stride;
  };
  std::vector<Range> ranges_;
};

template <typename... Values>
std::string Formatted(const char* format, Values... values) {
  char text[64];
  std::snprintf(text, sizeof text, format, values...);
  return text;
}

}  // namespace rhpc
