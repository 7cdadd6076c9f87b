// Builds JSON text.
#pragma once
#include <cstdio>
#include <string>
#include <string_view>
#include <type_traits>

namespace rhpc {

// Quotes included.
inline std::string JsonString(std::string_view text) {
  std::string json = "\"";
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < 0x20) {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\u%04x", letter);
      json += escape;
      continue;
    }
    if (letter == '"' || letter == '\\') json += '\\';
    json += letter;
  }
  return json + '"';
}

// A value that is JSON already.
struct RawJson {
  std::string_view text;
  std::string json() const { return std::string(text); }
};

template <typename Value>
std::string JsonOf(const Value& value) {
  if constexpr (std::is_same_v<Value, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_integral_v<Value>) {
    return std::to_string(value);
  } else if constexpr (std::is_pointer_v<Value>) {
    return value ? JsonString(value) : "null";
  } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
    return JsonString(value);
  } else {
    return value.json();
  }
}

class JsonList {
 public:
  JsonList() = default;

  template <typename Items, typename ToValue>
  JsonList(const Items& items, ToValue to_value) {
    for (const auto& item : items) Add(to_value(item));
  }

  template <typename Items>
  static JsonList Of(const Items& items) {
    return {items, [](const auto& item) { return item; }};
  }

  template <typename Value>
  JsonList& Add(const Value& value) {
    items_.append(empty() ? "" : ",").append(JsonOf(value));
    return *this;
  }

  bool empty() const { return items_.empty(); }
  std::string json() const { return '[' + items_ + ']'; }

 private:
  std::string items_;
};

class JsonObject {
 public:
  template <typename Value>
  JsonObject& Add(std::string_view key, const Value& value) {
    members_.append(empty() ? "" : ",").append(JsonString(key)).append(":").append(JsonOf(value));
    return *this;
  }

  JsonObject& AddUnlessEmpty(std::string_view key, std::string_view text) {
    return text.empty() ? *this : Add(key, text);
  }

  bool empty() const { return members_.empty(); }
  std::string json() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

}  // namespace rhpc
