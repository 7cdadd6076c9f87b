#include "rocprofiler/counter_request.h"

#include <algorithm>
#include <charconv>

#include "base/kernel_names.h"
#include "base/switches.h"

namespace rhpc::rocprofiler {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr char kBlanksAndCommas[] = " \t\r,";

std::vector<std::string_view> Split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t start; (start = text.find_first_not_of(separators)) != kNowhere;) {
    words.push_back(text.substr(start, text.find_first_of(separators, start) - start));
    text.remove_prefix(start + words.back().size());
  }
  return words;
}

uint64_t Number(const char* variable, std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return number;
  throw BadSetting(variable, '"' + std::string(text) + "\" is not a whole number");
}

bool Switch(std::string_view value, bool otherwise) { return value.empty() ? otherwise : MeansOn(value); }

std::optional<std::regex> Pattern(ReadSetting setting, const char* variable) {
  const std::string text(setting(variable));
  if (text.empty()) return std::nullopt;
  try {
    // `.*` takes every name, and std::regex would recurse once for each letter of it.
    return std::regex(text == ".*" ? "" : text);
  } catch (const std::regex_error& error) {
    throw BadSetting(variable, "the pattern \"" + text + "\" is broken: " + error.what());
  }
}

}  // namespace

CounterRequest::CounterRequest(ReadSetting setting)
    : spread_(Switch(setting("ROCPROF_HPC_SPREAD_COUNTERS"), false)),
      demangle_(Switch(setting("ROCPROF_DEMANGLE_KERNELS"), true)),
      truncate_(Switch(setting("ROCPROF_TRUNCATE_KERNELS"), false)),
      include_(Pattern(setting, "ROCPROF_KERNEL_FILTER_INCLUDE_REGEX")),
      exclude_(Pattern(setting, "ROCPROF_KERNEL_FILTER_EXCLUDE_REGEX")) {
  ReadGroups(setting, "ROCPROF_COUNTER_GROUPS");
  if (groups_.empty()) ReadGroups(setting, "ROCPROF_COUNTERS");
  static constexpr char kInterval[] = "ROCPROF_COUNTER_GROUPS_INTERVAL", kGpus[] = "ROCPROF_HPC_COUNTER_GPUS";
  if (!setting(kInterval).empty()) group_interval_ = std::max<uint64_t>(1, Number(kInterval, setting(kInterval)));
  for (std::string_view gpu : Split(setting(kGpus), kBlanksAndCommas)) gpus_.push_back(Number(kGpus, gpu));
  for (std::string_view part : Split(setting("ROCPROFILER_KERNEL_FILTER"), " \t\r")) name_parts_.emplace_back(part);
  ReadIterations(setting);
  ReadDispatches(setting);
}

// A group a line: `pmc: SQ_WAVES TCC_HIT:device=1`.
void CounterRequest::ReadGroups(ReadSetting setting, const char* variable) {
  constexpr std::string_view kLead = "pmc:", kDevice = ":device=";
  for (std::string_view line : Split(setting(variable), "\n")) {
    line = line.substr(0, line.find('#'));
    if (const size_t lead = line.find(kLead); lead != kNowhere) line.remove_prefix(lead + kLead.size());
    CounterGroup group;
    for (std::string_view word : Split(line, kBlanksAndCommas)) {
      const size_t device = word.find(kDevice);
      group.push_back({std::string(word.substr(0, device)), std::nullopt});
      if (device != kNowhere) group.back().gpu = Number(variable, word.substr(device + kDevice.size()));
    }
    if (!group.empty()) groups_.push_back(std::move(group));
  }
}

// `[1, 2, [5-8]]`, both ends included.
void CounterRequest::ReadIterations(ReadSetting setting) {
  static constexpr char kVariable[] = "ROCPROF_KERNEL_FILTER_RANGE";
  for (std::string_view item : Split(setting(kVariable), "[], \t")) {
    const size_t dash = item.find('-');
    const uint64_t first = Number(kVariable, item.substr(0, dash));
    iterations_.push_back({first, dash == kNowhere ? first : Number(kVariable, item.substr(dash + 1))});
    if (iterations_.back().last < first) {
      throw BadSetting(kVariable, "the range " + std::string(item) + " runs backwards");
    }
  }
}

// The older tools' `3`, `3:` or `3:9`, which count from 0 and leave out the end.
void CounterRequest::ReadDispatches(ReadSetting setting) {
  static constexpr char kVariable[] = "ROCPROF_HPC_DISPATCH_RANGE";
  const std::vector<std::string_view> ends = Split(setting(kVariable), ": \t");
  if (ends.empty()) return;
  dispatches_.first = Number(kVariable, ends[0]) + 1;
  if (ends.size() > 1) dispatches_.last = Number(kVariable, ends[1]);
  if (setting(kVariable).find(':') == kNowhere) dispatches_.last = dispatches_.first;
}

size_t CounterRequest::GroupOf(int rank, uint64_t counted) const {
  return (spread_ ? static_cast<uint64_t>(std::max(rank, 0)) : counted / group_interval_) % groups_.size();
}

std::vector<std::string_view> CounterRequest::NamesOn(const CounterGroup& group, uint64_t gpu) const {
  std::vector<std::string_view> names;
  if (!gpus_.empty() && std::find(gpus_.begin(), gpus_.end(), gpu) == gpus_.end()) return names;
  for (const WantedCounter& counter : group) {
    if (counter.gpu.value_or(gpu) == gpu) names.push_back(counter.name);
  }
  return names;
}

bool CounterRequest::TakesKernel(std::string_view symbol) const {
  const std::string demangled = Demangled(symbol);
  const std::string shown(truncate_ ? Truncated(demangled) : demangle_ ? demangled : symbol);
  if (include_ && !std::regex_search(shown, *include_)) return false;
  if (exclude_ && std::regex_search(shown, *exclude_)) return false;
  const auto is_part = [&](const std::string& part) {
    return demangled.find(part) != kNowhere || symbol.find(part) != kNowhere;
  };
  return name_parts_.empty() || std::any_of(name_parts_.begin(), name_parts_.end(), is_part);
}

bool CounterRequest::TakesLaunch(uint64_t iteration, uint64_t dispatch) const {
  const auto holds = [&](const Interval& interval) { return interval.Holds(iteration); };
  return dispatches_.Holds(dispatch) &&
         (iterations_.empty() || std::any_of(iterations_.begin(), iterations_.end(), holds));
}

}  // namespace rhpc::rocprofiler
