#include "process/path_keys.h"

#include <time.h>
#include <unistd.h>

#include <algorithm>

#include "process/files.h"
#include "process/secrets.h"
#include "process/text.h"

namespace rhpc {
namespace {

constexpr char kKeyLetters[] = "abcdefghijklmnopqrstuvwxyz_0123456789";

struct Value {
  std::string text;
  bool job_wide = false;
  bool drops_separators = false;
};

// A key at the start of a pattern, `length` long. Without a value it is unknown.
struct Key {
  size_t length;
  std::optional<Value> value;
};

std::string Without(std::string text, std::string_view leading) {
  return text.erase(0, text.find_first_not_of(leading));
}

std::string Underscored(std::string text, std::string_view letters) {
  std::replace_if(
      text.begin(), text.end(), [&](char letter) { return letters.find(letter) != letters.npos; }, '_');
  return text;
}

std::string Argument(const std::string& word) {
  return Without(Without(Underscored(ForFileName(word), "/"), "."), "_");
}

std::string Arguments(const Identity& identity, size_t from) {
  std::string joined;
  for (size_t i = from; i < identity.command.size(); i++) {
    joined += (i > from ? "_" : "") + Argument(identity.command[i]);
  }
  return joined;
}

std::string LaunchTime(std::string_view format_variable) {
  const time_t launch = time(nullptr) - (BootNs() - Loaded().boot_ns) / 1'000'000'000;
  static const time_t first_answer = launch;
  const std::string format(Setting(format_variable));
  tm local{};
  char text[256];
  localtime_r(&first_answer, &local);
  return std::string(text, strftime(text, sizeof text, format.c_str(), &local));
}

size_t CountParentsChildren() {
  const std::string parent = std::to_string(getppid());
  return Split(ReadLine("/proc/" + parent + "/task/" + parent + "/children"), ' ').size();
}

std::optional<Value> ValueOfKey(std::string_view key, const Identity& identity) {
  const std::string tag(identity.command.empty() ? "" : BaseName(identity.command[0]));
  if (key == "hostname") return Value{identity.host};
  if (key == "pid") return Value{std::to_string(identity.pid)};
  if (key == "ppid") return Value{std::to_string(getppid())};
  if (key == "pgid") return Value{std::to_string(getpgrp())};
  if (key == "psid") return Value{std::to_string(getsid(0))};
  if (key == "psize") return Value{std::to_string(CountParentsChildren())};
  if (key == "job") return Value{identity.job.empty() ? "0" : identity.job, true};
  if (key == "rank") return Value{std::to_string(identity.rank)};
  if (key == "size") return Value{std::to_string(identity.size.value_or(1)), true};
  if (key == "nid") return Value{std::to_string(identity.rank_source == "none" ? identity.pid : identity.rank)};
  if (key == "cwd") return Value{LaunchFolder(), true};
  if (key == "launch_date") return Value{LaunchTime("ROCPROF_DATE_FORMAT")};
  if (key == "launch_time") return Value{LaunchTime("ROCPROF_TIME_FORMAT")};
  if (key == "tag") return Value{tag};
  if (key == "argv") return Value{Arguments(identity, 0)};
  if (key == "args") return Value{Arguments(identity, 1)};
  if (key == "argt") return Value{tag + Arguments(identity, 1)};
  const auto index = StartsWith(key, "arg") ? ParseNumber(key.substr(3)) : std::nullopt;
  if (!index) return std::nullopt;
  return *index < identity.command.size() ? Value{Argument(identity.command[*index])} : Value{"", false, true};
}

std::optional<Key> VariableKey(std::string_view text, const Variables& variables) {
  using Form = std::pair<std::string_view, std::string_view>;
  for (const auto& [opening, closing] :
       {Form{"%env{", "}%"}, Form{"%ENV{", "}%"}, Form{"$env{", "}"}, Form{"$ENV{", "}"}, Form{"%q{", "}"}}) {
    const size_t end = text.find('}');
    if (!StartsWith(text, opening) || end == text.npos || !StartsWith(text.substr(end), closing)) continue;
    const std::string value =
        ForFileName(MaskText(ValueOf(variables, text.substr(opening.size(), end - opening.size()))));
    return Key{end + closing.size(), Value{Underscored(Without(value, "\t /"), "\t /")}};
  }
  return std::nullopt;
}

// %h, %p, %j, %r and %s. They stand in no longer word, and `%r_%j` is two of them.
std::optional<Key> ShortKey(std::string_view text, const Identity& identity) {
  if (text.size() < 2 || text[0] != '%' || (text.size() > 2 && text[2] >= 'a' && text[2] <= 'z')) return std::nullopt;
  for (const std::string_view name : {"hostname", "pid", "job", "rank", "size"}) {
    if (text[1] == name[0]) return Key{2, ValueOfKey(name, identity)};
  }
  return std::nullopt;
}

std::optional<Key> NamedKey(std::string_view text, const Identity& identity) {
  if (text[0] != '%' && text[0] != '{') return std::nullopt;
  const size_t end = text.find_first_not_of(kKeyLetters, 1);
  if (end == 1 || end == text.npos || text[end] != (text[0] == '%' ? '%' : '}')) return std::nullopt;
  return Key{end + 1, ValueOfKey(text.substr(1, end - 1), identity)};
}

}  // namespace

ExpandedPath ExpandPathKeys(std::string_view pattern, const Identity& identity, const Variables& variables) {
  ExpandedPath expanded;
  size_t common = std::string::npos;
  while (!pattern.empty()) {
    auto key = VariableKey(pattern, variables);
    if (!key) key = ShortKey(pattern, identity);
    if (!key) key = NamedKey(pattern, identity);
    const std::string_view written = pattern.substr(0, key ? key->length : 1);
    pattern.remove_prefix(written.size());
    if (!key || !key->value) {
      if (key && expanded.unknown_key.empty()) expanded.unknown_key = written;
      expanded.path += written;
      continue;
    }
    const Value& value = *key->value;
    if (!value.job_wide) common = std::min(common, expanded.path.rfind('/') + 1);
    expanded.path += value.text;
    if (value.drops_separators) pattern.remove_prefix(std::min(pattern.find_first_not_of("-/_"), pattern.size()));
  }
  expanded.common = expanded.path.substr(0, common);
  return expanded;
}

}  // namespace rhpc
