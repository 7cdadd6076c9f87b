#include "process/settings.h"

#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "base/switches.h"
#include "options.h"
#include "process/text.h"

namespace rhpc {
namespace {

Variables VariablesStartingWith(std::string_view prefix) {
  Variables variables;
  for (char** entry = environ; entry && *entry; entry++) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != text.npos && StartsWith(text, prefix)) variables.emplace(text.substr(0, equals), *entry + equals + 1);
  }
  return variables;
}

// Where the site's rocprofv3 runs in the same process, it owns the variables that we share with it, and ours are
// renamed.
Variables ReadOptions() {
  constexpr std::string_view kOwn = "ROCPROF_HPC_OWN_";
  Variables options = VariablesStartingWith("ROCPROF");
  for (const auto& [name, value] : VariablesStartingWith(kOwn)) {
    options.erase(name);
    options[name.substr(kOwn.size())] = value;
  }
  for (const auto& [name, value] : kOptionVariables) {
    if (*value && ValueOf(options, name).empty()) options[name] = value;
  }
  return options;
}

std::string WorkingFolder() {
  char folder[PATH_MAX];
  return getcwd(folder, sizeof folder) ? folder : ".";
}

[[gnu::constructor]] void NoteAtLoad() { Loaded(); }

}  // namespace

Variables CurrentVariables() { return VariablesStartingWith(""); }

std::string_view ValueOf(const Variables& variables, std::string_view name) {
  const auto found = variables.find(name);
  return found == variables.end() ? std::string_view("") : found->second;
}

const AtLoad& Loaded() {
  static const AtLoad loaded{ReadOptions(), WorkingFolder(), BootNs()};
  return loaded;
}

std::string_view Setting(std::string_view variable) { return ValueOf(Loaded().options, variable); }

std::string_view DefaultSetting(std::string_view variable) {
  for (const auto& [name, value] : kOptionVariables) {
    if (variable == name) return value;
  }
  return "";
}

bool IsOn(std::string_view variable) { return MeansOn(Setting(variable)); }

std::string LaunchFolder() {
  const std::string_view given = Setting("ROCPROF_HPC_LAUNCH_FOLDER");
  return given.empty() ? Loaded().folder : std::string(given);
}

std::string SysfsPath(std::string_view path) {
  return std::string(Setting("ROCPROF_HPC_SYSFS")).append("/").append(path);
}

uint64_t BootNs() {
  timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

}  // namespace rhpc
