#pragma once
#include <cstdlib>
#include <optional>
#include <string>

namespace rhpc::rocm {

// Puts an environment variable back as it was, so that the app's children inherit nothing of what was set meanwhile.
class ScopedVariable {
 public:
  explicit ScopedVariable(const char* name) : name_(name) {
    if (const char* value = std::getenv(name)) before_ = value;
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

  std::string before() const { return before_.value_or(""); }
  void Set(const std::string& value) { setenv(name_, value.c_str(), 1); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace rhpc::rocm
