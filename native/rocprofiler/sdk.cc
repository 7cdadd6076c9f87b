#include "rocprofiler/sdk.h"

#include <dlfcn.h>

#include <algorithm>

namespace rhpc::sdk {

Functions api;

namespace {

template <typename Function>
void Require(const char* name, Function function) {
  if (!function) throw Failure(std::string("rocprofiler-sdk has no rocprofiler_") + name);
}

}  // namespace

#define RHPC_FIND(name, parameters) \
  api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, "rocprofiler_" #name));
#define RHPC_REQUIRE(name, parameters) Require(#name, api.name);

void Bind(void* library) {
  RHPC_SDK_FUNCTIONS(RHPC_FIND)
  RHPC_SDK_COUNTER_FUNCTIONS(RHPC_FIND)
  RHPC_SDK_OPTIONAL_FUNCTIONS(RHPC_FIND)
  RHPC_FIND(get_status_string, )
  RHPC_SDK_FUNCTIONS(RHPC_REQUIRE)
  RHPC_REQUIRE(get_status_string, )
}

void RequireCounterFunctions(){RHPC_SDK_COUNTER_FUNCTIONS(RHPC_REQUIRE)}

uint32_t Version() {
  uint32_t major = 0, minor = 0, patch = 0;
  Check(api.get_version(&major, &minor, &patch), "asking for the version");
  return major * 10000 + minor * 100 + patch;
}

std::string VersionText(uint32_t version) {
  return std::to_string(version / 10000) + '.' + std::to_string(version / 100 % 100) + '.' +
         std::to_string(version % 100);
}

void Check(Status status, std::string_view what) {
  if (status == kSuccess) return;
  const char* reason = api.get_status_string(status);
  throw Failure(std::string(what) + " failed: " + (reason ? reason : "status " + std::to_string(status)));
}

Domain::Domain(std::string_view name) : name_(name) {
  std::vector<int> kinds;
  api.iterate_callback_tracing_kinds(
      [](int kind, void* list) {
        static_cast<std::vector<int>*>(list)->push_back(kind);
        return 0;
      },
      &kinds);
  for (int kind : kinds) {
    const char* text = nullptr;
    uint64_t length = 0;
    if (api.query_callback_tracing_kind_name(kind, &text, &length) == kSuccess && text && name == text) kind_ = kind;
  }
  if (!exists()) return;
  api.iterate_callback_tracing_kind_operations(
      kind_,
      [](int kind, int operation, void* list) {
        auto& names = *static_cast<std::vector<const char*>*>(list);
        const char* text = nullptr;
        uint64_t length = 0;
        api.query_callback_tracing_kind_operation_name(kind, operation, &text, &length);
        if (operation < 0 || !text) return 0;
        names.resize(std::max<size_t>(names.size(), operation + 1), "");
        names[operation] = text;
        return 0;
      },
      &operations_);
  // Before 0.6, some operations go by `LOAD` for `CODE_OBJECT_LOAD`. Functions start with no capital.
  for (const char*& operation : operations_) {
    const bool short_name =
        operation[0] >= 'A' && operation[0] <= 'Z' && std::string_view(operation).rfind(name, 0) != 0;
    if (short_name) operation = (new std::string(name_ + '_' + operation))->c_str();
  }
}

int Domain::Find(std::string_view operation) const {
  const auto found = std::find(operations_.begin(), operations_.end(), operation);
  return found == operations_.end() ? -1 : static_cast<int>(found - operations_.begin());
}

std::vector<Agent> Agents() {
  std::vector<Agent> agents;
  const auto collect = [](int, const void** found, size_t count, void* list) {
    for (size_t index = 0; index < count; index++) {
      static_cast<std::vector<Agent>*>(list)->push_back(*static_cast<const Agent*>(found[index]));
    }
    return kSuccess;
  };
  Check(api.query_available_agents(kAgentVersion, collect, sizeof(Agent), &agents), "listing the agents");
  return agents;
}

// The driver numbers all agents without a gap, and never hides a CPU.
uint64_t IndexOf(const Agent& gpu) {
  uint64_t index = gpu.node;
  for (const Agent& agent : Agents()) index -= agent.type != kGpuAgent && agent.node < gpu.node;
  return index;
}

}  // namespace rhpc::sdk
