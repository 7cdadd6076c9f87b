// Follows aggregator/base/secrets.ts function for function. The reasons are given there.
#include "process/secrets.h"

#include <algorithm>
#include <optional>

#include "process/text.h"

namespace rhpc {
namespace {

struct TokenShape {
  std::string_view prefix, also;
  size_t least;
};

#include "secrets.inc"

struct Span {
  size_t start, end;
};
using Found = std::optional<Span>;

// The app's locale has no say in these.
bool IsLower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool IsUpper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool IsDigit(char letter) { return letter >= '0' && letter <= '9'; }
bool IsAlphanumeric(char letter) { return IsLower(letter) || IsUpper(letter) || IsDigit(letter); }
char Lower(char letter) { return IsUpper(letter) ? letter - 'A' + 'a' : letter; }
bool IsAny(char letter, std::string_view letters) { return letters.find(letter) != letters.npos; }
bool IsBlank(char letter) { return IsAny(letter, " \t\r\n"); }
bool IsQuote(char letter) { return IsAny(letter, "\"'"); }
bool EndsValue(char letter) { return letter == '\0' || IsBlank(letter) || IsAny(letter, ",;&|)]}"); }
bool AreDigits(std::string_view text) { return std::all_of(text.begin(), text.end(), IsDigit); }

template <typename List, typename Test>
bool Any(const List& list, Test test) {
  return std::any_of(std::begin(list), std::end(list), test);
}

bool IsSecretName(std::string_view name) {
  std::string words = "_";
  for (size_t at = 0; at <= name.size(); at++) {
    const bool is_letter = at < name.size() && (IsLower(name[at]) || IsUpper(name[at]));
    if (words.back() != '_' && (!is_letter || (IsUpper(name[at]) && IsLower(name[at - 1])))) words += '_';
    if (is_letter) words += Lower(name[at]);
  }
  const auto is_in_it = [&](std::string_view part) { return words.find(part) != words.npos; };
  const auto ends_it = [&](std::string_view end) { return EndsWith(words, end); };
  return (Any(kAnywhere, is_in_it) || Any(kAtEnd, ends_it)) && !Any(kOrdinaryEnds, ends_it);
}

bool IsSetting(std::string_view value) {
  return (value.size() <= 3 && AreDigits(value)) || Any(kSettingValues, [&](std::string_view word) {
           return std::equal(word.begin(), word.end(), value.begin(), value.end(),
                             [](char wanted, char letter) { return wanted == Lower(letter); });
         });
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::string Masked() const {
    std::string masked;
    size_t from = 0, name_start = 0;
    bool is_assignment = true;
    for (size_t at = 0; at < text_.size();) {
      const char letter = text_[at];
      Found span = IsAlphanumeric(At(at - 1)) ? std::nullopt : TokenAt(at);
      if (!span && !IsAlphanumeric(letter) && !IsAny(letter, "_.-")) {
        const std::string_view name = Slice(name_start, at);
        if (!name.empty()) span = ValueOfName(name_start, at, is_assignment);
        if (!name.empty() && !span) span = LoginAt(at);
        if (!name.empty() && !span) span = PasswordOfUser(name_start, at);
        if (letter == '\0') is_assignment = !(name.size() <= 4 && StartsWith(name, "-") && EndsWith(name, "c"));
        if (letter != '\0' && !IsAny(letter, "=+")) is_assignment = false;
        name_start = span ? span->end : at + 1;
      }
      if (span) {
        masked.append(Slice(from, span->start)).append(kMask);
        from = span->end;
      }
      at = span ? span->end : at + 1;
    }
    return masked.append(text_.substr(from));
  }

 private:
  // NUL before the text and after it.
  char At(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  std::string_view Slice(size_t start, size_t end) const { return text_.substr(start, end - start); }
  bool Has(std::string_view word, size_t at) const { return StartsWith(text_.substr(at), word); }

  template <typename Passes>
  size_t Skip(size_t at, Passes passes) const {
    while (At(at) != '\0' && passes(text_[at], at)) at++;
    return at;
  }
  size_t SkipBlanks(size_t at) const {
    return Skip(at, [](char letter, size_t) { return IsBlank(letter); });
  }
  size_t ArgumentEnd(size_t at) const { return std::min(text_.find('\0', at), text_.size()); }

  Found TokenAt(size_t at) const {
    for (const TokenShape& shape : kTokenShapes) {
      if (text_[at] != shape.prefix[0] || !Has(shape.prefix, at)) continue;
      const size_t start = at + shape.prefix.size();
      const size_t end =
          Skip(start, [&](char letter, size_t) { return IsAlphanumeric(letter) || IsAny(letter, shape.also); });
      if (end - start >= shape.least) return Span{start, end};
    }
    return std::nullopt;
  }

  Found LoginAt(size_t colon) const {
    if (At(colon) != ':') return std::nullopt;
    const bool is_url = Has("://", colon);
    const size_t start = colon + (is_url ? 3 : 1);
    size_t limit =
        Skip(start, [&](char letter, size_t) { return !IsBlank(letter) && !IsAny(letter, is_url ? "\"/?#" : "\"/:"); });
    const std::string_view authority = Slice(start, limit), port = authority.substr(authority.rfind(':') + 1);
    if (is_url && !IsAny('@', authority) && IsAny(':', authority) && (port.empty() || !AreDigits(port))) {
      limit = Skip(limit, [&](char letter, size_t at) { return !IsBlank(letter) && letter != '"' && !Has("://", at); });
    }
    const size_t length = Slice(start, limit).rfind('@');
    if (length == 0 || length == text_.npos || Has("@sha256:", start + length)) return std::nullopt;
    return Span{start, start + length};
  }

  Found PasswordOfUser(size_t name_start, size_t colon) const {
    if (At(colon) != ':') return std::nullopt;
    const size_t sign = name_start - (IsAny(At(name_start - 1), "\"'") ? 2 : 1);
    const bool is_sign = sign < text_.size() && (At(sign) == '\0' || IsAny(At(sign), " ="));
    if (!is_sign || !EndsWith(Slice(0, sign), "-user")) return std::nullopt;
    return AreDigits(Slice(name_start, colon)) ? std::nullopt : ValueAt(colon + 1, false);
  }

  Found ValueOfName(size_t start, size_t end, bool is_assignment) const {
    const std::string_view name = Slice(start, end);
    const char before = At(start - 1);
    const bool in_query = IsAny(before, "?&") && Any(kInQuery, [&](std::string_view key) { return key == name; });
    if (!IsSecretName(name) && !in_query) return std::nullopt;
    const bool is_quoted = QuoteAt(end) > 0;
    size_t after = end + QuoteAt(end);
    if (is_quoted && At(after) == ']') after++;
    const size_t sign = SkipBlanks(after);

    if (IsAny(At(sign), "=:")) {
      if (At(sign) == ':' && (IsAny(before, "/:") || IsAny(At(sign + 1), "/:"))) return std::nullopt;
      size_t at = At(sign) == '=' && sign == after ? sign + 1 : SkipBlanks(sign + 1);
      const auto scheme =
          std::find_if(std::begin(kSchemes), std::end(kSchemes), [&](auto one) { return Has(one, at); });
      if (scheme != std::end(kSchemes)) at += scheme->size();
      if (is_assignment && !is_quoted) return UnlessSetting(at, ArgumentEnd(at));
      if (is_quoted || !IsQuote(before) || QuoteAt(at) > 0) return ValueAt(at, is_quoted);
      return UnlessSetting(at, ClosingQuote(at, before, At(start - 2) == '\\' ? 1 : 0));
    }

    const bool is_variable = IsAny('_', name) && !Any(name, IsLower) && !IsAny(before, "/=${");
    if (name[0] != '-' && !is_variable) return std::nullopt;
    if (At(end) == '\0') return IsFlagAt(end + 1) ? std::nullopt : UnlessSetting(end + 1, ArgumentEnd(end + 1));
    const size_t at = is_quoted && At(sign) == ',' ? SkipBlanks(sign + 1) : sign;
    if (at == after || (is_quoted && QuoteAt(at) == 0) || IsFlagAt(at + QuoteAt(at))) return std::nullopt;
    return ValueAt(at, false);
  }

  bool IsFlagAt(size_t at) const {
    const size_t end = Skip(at, [](char letter, size_t) { return IsAny(letter, "_-") || IsLower(letter); });
    return At(at) == '-' && (At(at + 1) == '-' || At(end) == '=' || EndsValue(At(end)));
  }

  Found ValueAt(size_t start, bool is_json) const {
    if (const size_t opening = QuoteAt(start)) {
      const size_t inside = start + opening;
      return UnlessSetting(inside, ClosingQuote(inside, At(inside - 1), opening - 1));
    }
    size_t depth = 0;
    bool is_escaped = false;
    const size_t end = Skip(start, [&](char letter, size_t at) {
      if (is_escaped || letter == '\\') {
        is_escaped = !is_escaped;
      } else if (IsAny(letter, "([{")) {
        depth++;
      } else if (depth > 0) {
        depth -= IsAny(letter, ")]}");
      } else {
        if (IsBlank(letter) || IsAny(letter, ";&|") || (is_json && letter == ',')) return false;
        if (IsAny(letter, "\"')]},") && EndsValue(At(at + 1))) return false;
      }
      return true;
    });
    return UnlessSetting(start, end);
  }

  size_t ClosingQuote(size_t start, char quote, size_t escapes) const {
    size_t backslashes = 0;
    const size_t end = Skip(start, [&](char letter, size_t at) {
      if (letter == quote && backslashes == escapes && EndsValue(At(at + 1)) && !ReopensAt(at)) return false;
      backslashes = letter == '\\' ? backslashes + 1 : 0;
      return true;
    });
    return At(end) == quote ? end - escapes : end;
  }

  bool ReopensAt(size_t at) const {
    return EndsWith(Slice(0, at + 1), R"('\'')") || EndsWith(Slice(0, at + 1), R"('"'"')");
  }

  size_t QuoteAt(size_t at) const {
    const size_t end = Skip(at, [](char letter, size_t) { return letter == '\\'; });
    return IsQuote(At(end)) ? end + 1 - at : 0;
  }

  Found UnlessSetting(size_t start, size_t end) const {
    return IsSetting(Slice(start, end)) ? std::nullopt : Found(Span{start, end});
  }

  std::string_view text_;
};

}  // namespace

std::string MaskText(std::string_view text) { return Scanner(text).Masked(); }

std::vector<std::string> MaskCommand(const std::vector<std::string>& words) {
  std::string joined;
  for (const std::string& word : words) joined.append(word).push_back('\0');
  const std::string masked = MaskText(joined);
  const std::vector<std::string_view> pieces = Split(masked, '\0');
  return {pieces.begin(), pieces.end()};
}

std::string MaskVariable(std::string_view name, std::string_view value) {
  return IsSecretName(name) && !IsSetting(value) ? std::string(kMask) : MaskText(value);
}

std::string ForFileName(std::string masked) {
  for (size_t at = 0; (at = masked.find(kMask, at)) != masked.npos;)
    masked.replace(at, kMask.size(), kMask.size(), 'x');
  return masked;
}

}  // namespace rhpc
