// Builds JSON text.
#pragma once
#include <cstdio>
#include <string>
#include <string_view>
#include <type_traits>

namespace rhpc::rocprofiler {

template <typename Value>
std::string JsonOf(const Value& value) {
  if constexpr (std::is_same_v<Value, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_integral_v<Value>) {
    return std::to_string(value);
  } else if constexpr (std::is_pointer_v<Value>) {
    return value ? JsonOf(std::string_view(value)) : "null";
  } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
    std::string text = "\"";
    for (const unsigned char letter : std::string_view(value)) {
      char escaped[8];
      const bool plain = letter >= ' ' && letter != '"' && letter != '\\';
      text.append(escaped, snprintf(escaped, sizeof escaped, plain ? "%c" : "\\u%04x", letter));
    }
    return text + '"';
  } else {
    return value.Text();
  }
}

class JsonList {
 public:
  template <typename Value>
  void Add(const Value& value) {
    items_ += (items_.empty() ? "" : ",") + JsonOf(value);
  }

  std::string Text() const { return '[' + items_ + ']'; }

 private:
  std::string items_;
};

class JsonObject {
 public:
  template <typename Value>
  JsonObject& Add(std::string_view key, const Value& value) {
    members_ += (members_.empty() ? "" : ",") + JsonOf(key) + ':' + JsonOf(value);
    return *this;
  }

  std::string Text() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

}  // namespace rhpc::rocprofiler
