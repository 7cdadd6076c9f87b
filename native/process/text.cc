#include "process/text.h"

#include <algorithm>
#include <charconv>
#include <cstdio>

namespace rhpc {

std::string_view Trim(std::string_view text) {
  constexpr char kBlanks[] = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  return first == text.npos ? std::string_view() : text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

std::string ShortHash(std::string_view text) {
  char digits[17];
  std::snprintf(digits, sizeof digits, "%016zx", std::hash<std::string_view>{}(text));
  return digits;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t from = 0; from < text.size();) {
    const size_t to = std::min(text.find(separator, from), text.size());
    pieces.push_back(text.substr(from, to - from));
    from = to + 1;
  }
  return pieces;
}

std::optional<uint64_t> ParseNumber(std::string_view text) {
  text = Trim(text);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<uint64_t> ParseSize(std::string_view text) {
  text = Trim(text);
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const size_t point = std::min(text.find('.'), digits);
  const auto whole = ParseNumber(text.substr(0, point));
  if (!whole) return std::nullopt;
  // No floating point: the app may trap on an inexact result.
  constexpr uint64_t kFinest = 1'000'000'000'000, kMostBytes = uint64_t{1} << 62;
  unsigned __int128 parts = static_cast<unsigned __int128>(std::min(*whole, kMostBytes)) * kFinest;
  for (uint64_t at = point + 1, worth = kFinest; at < digits; at++) {
    if (text[at] == '.') return std::nullopt;
    parts += (text[at] - '0') * (worth /= 10);
  }
  std::string unit(Trim(text.substr(digits)));
  for (char& letter : unit) letter |= 'a' - 'A';
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    if (unit == prefix || unit == prefix + "b" || unit == prefix + "ib") return parts / kFinest;
    parts = std::min<unsigned __int128>(parts * (unit.find('i') == unit.npos ? 1000 : 1024),
                                        static_cast<unsigned __int128>(kMostBytes) * kFinest);
  }
  return std::nullopt;
}

std::string_view FieldOf(std::string_view lines, std::string_view key) {
  for (size_t at = lines.find(key); at != lines.npos; at = lines.find(key, at + 1)) {
    std::string_view line = lines.substr(at, lines.find('\n', at) - at);
    if ((at > 0 && lines[at - 1] != '\n') || line.find_first_of(": \t", key.size()) != key.size()) continue;
    line = Trim(line.substr(key.size()));
    return StartsWith(line, ":") ? Trim(line.substr(1)) : line;
  }
  return {};
}

std::optional<NumberList> NumberList::Parse(std::string_view text) {
  NumberList list;
  for (const std::string_view item : Split(text, ',')) {
    const size_t colon = item.find(':');
    const std::string_view span = item.substr(0, colon);
    const size_t dash = span.find('-');
    const auto first = ParseNumber(span.substr(0, dash));
    const auto last = dash == span.npos ? first : ParseNumber(span.substr(dash + 1));
    const uint64_t stride = colon == item.npos ? 1 : ParseNumber(item.substr(colon + 1)).value_or(0);
    if (!first || !last || *last < *first || stride == 0) return std::nullopt;
    list.ranges_.push_back({*first, *last, stride});
  }
  if (list.ranges_.empty()) return std::nullopt;
  return list;
}

bool NumberList::Contains(uint64_t number) const {
  return std::any_of(ranges_.begin(), ranges_.end(), [number](const Range& range) {
    return number >= range.first && number <= range.last && (number - range.first) % range.stride == 0;
  });
}

bool NumberList::Overlaps(const NumberList& other) const {
  for (const Range& range : other.ranges_) {
    for (uint64_t number = range.first; number <= range.last; number += range.stride) {
      if (Contains(number)) return true;
    }
  }
  return false;
}

uint64_t NumberList::Count() const {
  uint64_t count = 0;
  for (const Range& range : ranges_) count += (range.last - range.first) / range.stride + 1;
  return count;
}

uint64_t NumberList::Least() const {
  uint64_t least = UINT64_MAX;
  for (const Range& range : ranges_) least = std::min(least, range.first);
  return least;
}

}  // namespace rhpc
