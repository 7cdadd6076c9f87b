#include "rocprofiler/sdk.h"

#include <dlfcn.h>

#include <algorithm>

namespace rhpc::sdk {

Functions api;

namespace {

template <typename Function>
void Resolve(void* library, const char* name, bool required, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (required && !function) throw Failure(std::string("rocprofiler-sdk has no ") + name);
}

}  // namespace

void Bind(void* library) {
#define RHPC_REQUIRED(name, parameters) Resolve(library, "rocprofiler_" #name, true, api.name);
#define RHPC_OPTIONAL(name, parameters) Resolve(library, "rocprofiler_" #name, false, api.name);
  RHPC_SDK_FUNCTIONS(RHPC_REQUIRED)
  RHPC_SDK_OPTIONAL_FUNCTIONS(RHPC_OPTIONAL)
  RHPC_REQUIRED(get_status_string, )
}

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
