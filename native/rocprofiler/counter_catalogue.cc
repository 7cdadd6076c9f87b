#include "rocprofiler/counter_catalogue.h"

#include <cctype>

namespace rhpc::rocprofiler {
namespace {

std::string OrEmpty(const char* text) { return text ? text : ""; }

// How a value behaves when a dispatch does more work. Only an expression that is linear in event counts adds up:
// `(A * 32 + B * 64) / 1024` does, `100 * A / B` and `reduce(A, max)` do not.
enum class Growth { kConstant, kLinear, kOther };

class ExpressionReader {
 public:
  ExpressionReader(const CounterCatalogue& catalogue, std::string_view text, int depth)
      : catalogue_(catalogue), rest_(text), depth_(depth) {}

  static Growth Of(const CounterCatalogue& catalogue, const Counter* counter, int depth) {
    if (!counter || depth > kMaxDepth) return Growth::kOther;
    if (!counter->expression.empty()) return ExpressionReader(catalogue, counter->expression, depth + 1).Sum();
    return counter->block.empty() ? Growth::kConstant : Growth::kLinear;
  }

 private:
  static constexpr int kMaxDepth = 16;

  Growth Sum() {
    Growth growth = Product();
    while (Take('+') || Take('-')) {
      if (Product() != growth) growth = Growth::kOther;
    }
    return growth;
  }

  Growth Product() {
    Growth growth = Term();
    for (bool divides; (divides = Take('/')) || Take('*');) {
      const Growth right = Term();
      if (right != Growth::kConstant) growth = !divides && growth == Growth::kConstant ? right : Growth::kOther;
    }
    return growth;
  }

  Growth Term() {
    const std::string_view word = Word();
    if (Take('(')) {
      const Growth inner = Sum();
      const bool nonlinear = word == "reduce" && Take(',') && Word() != "sum";
      rest_.remove_prefix(std::min(rest_.find(')'), rest_.size()));
      Take(')');
      return nonlinear && inner == Growth::kLinear ? Growth::kOther : inner;
    }
    if (!word.empty() && std::isdigit(static_cast<unsigned char>(word[0]))) return Growth::kConstant;
    return Of(catalogue_, catalogue_.Find(word), depth_);
  }

  std::string_view Word() {
    SkipBlanks();
    const std::string_view word = rest_.substr(0, rest_.find_first_of("+-*/(), \t\n"));
    rest_.remove_prefix(word.size());
    return word;
  }

  bool Take(char symbol) {
    SkipBlanks();
    if (rest_.empty() || rest_[0] != symbol) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void SkipBlanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size())); }

  const CounterCatalogue& catalogue_;
  std::string_view rest_;
  int depth_;
};

}  // namespace

CounterCatalogue::CounterCatalogue(sdk::Handle agent) : agent_(agent) {
  sdk::RequireCounterFunctions();
  std::vector<sdk::Handle> handles;
  const auto collect = [](sdk::Handle, sdk::Handle* found, size_t count, void* list) {
    static_cast<std::vector<sdk::Handle>*>(list)->assign(found, found + count);
    return sdk::kSuccess;
  };
  sdk::api.iterate_agent_supported_counters(agent, collect, &handles);
  for (sdk::Handle handle : handles) {
    sdk::CounterInfo info{};
    if (sdk::api.query_counter_info(handle, sdk::kCounterInfoVersion, &info) != sdk::kSuccess || !info.name) continue;
    counters_[info.name] = {handle, info.name, OrEmpty(info.description), OrEmpty(info.block),
                            OrEmpty(info.expression)};
  }
}

const Counter* CounterCatalogue::Find(std::string_view name) const {
  const auto found = counters_.find(name);
  return found == counters_.end() ? nullptr : &found->second;
}

bool CounterCatalogue::IsSummable(const Counter& counter) const {
  return ExpressionReader::Of(*this, &counter, 0) == Growth::kLinear;
}

sdk::Handle CounterCatalogue::CreateSet(const std::vector<const Counter*>& counters) const {
  std::vector<sdk::Handle> handles;
  std::string names;
  for (const Counter* counter : counters) {
    handles.push_back(counter->handle);
    names += ' ' + counter->name;
  }
  const auto create = sdk::api.create_counter_config ? sdk::api.create_counter_config : sdk::api.create_profile_config;
  if (!create) throw sdk::Failure("this rocprofiler-sdk cannot make counter sets");
  sdk::Handle set = 0;
  sdk::Check(create(agent_, handles.data(), handles.size(), &set), "counting" + names + " in one pass");
  return set;
}

std::vector<sdk::CounterDimension> DimensionsOf(sdk::Handle counter) {
  std::vector<sdk::CounterDimension> dimensions;
  const auto collect = [](sdk::Handle, const sdk::CounterDimension* found, size_t count, void* list) {
    static_cast<std::vector<sdk::CounterDimension>*>(list)->assign(found, found + count);
    return sdk::kSuccess;
  };
  sdk::api.iterate_counter_dimensions(counter, collect, &dimensions);
  return dimensions;
}

void LoadExtraCounters(std::string_view definitions) {
  if (definitions.empty()) return;
  if (!sdk::api.load_counter_definition) throw sdk::Failure("--extra-counters needs ROCm 6.4 or later");
  sdk::Check(sdk::api.load_counter_definition(definitions.data(), definitions.size(), sdk::kAppendDefinitions),
             "loading the extra counters");
}

}  // namespace rhpc::rocprofiler
