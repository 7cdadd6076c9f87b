// rocprof-hpc-rocm-probe SDK: loads a rocprofiler-sdk library and prints, as JSON, its GPUs, their counters and what
// is wrong with the counter settings in the environment. It starts no runtime and uses no GPU.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>

#include "base/json.h"
#include "rocprofiler/counter_catalogue.h"
#include "rocprofiler/counter_request.h"

namespace rhpc::rocprofiler {
namespace {

JsonList DescribeCounters(const CounterCatalogue& catalogue) {
  JsonList counters;
  for (const auto& [name, counter] : catalogue.counters()) {
    JsonList dimensions;
    for (const sdk::CounterDimension& dimension : DimensionsOf(counter.handle)) {
      dimensions.Add(JsonObject().Add("name", dimension.name).Add("extent", dimension.extent));
    }
    counters.Add(JsonObject()
                     .Add("name", name)
                     .Add("description", counter.description)
                     .Add("block", counter.block)
                     .Add("expression", counter.expression)
                     .Add("dimensions", dimensions));
  }
  return counters;
}

JsonList DescribeSampling(sdk::Handle agent) {
  JsonList modes;
  const auto collect = [](const sdk::SamplingConfiguration* found, size_t count, void* list) {
    for (const sdk::SamplingConfiguration* mode = found; mode < found + count; mode++) {
      static_cast<JsonList*>(list)->Add(JsonObject()
                                            .Add("method", mode->method)
                                            .Add("unit", mode->unit)
                                            .Add("least", mode->least_interval)
                                            .Add("greatest", mode->greatest_interval));
    }
    return sdk::kSuccess;
  };
  try {
    if (const auto query = sdk::api.query_pc_sampling_agent_configurations) query(agent, collect, &modes);
  } catch (const std::exception&) {
    // SDK 0.6 throws if it may not open /dev/kfd, and then there are no modes.
  }
  return modes;
}

// Unknown names are left to the caller, which knows where the user wrote them.
JsonList DescribeGroups(const CounterRequest& request, const CounterCatalogue& catalogue, uint64_t gpu) {
  JsonList groups;
  for (const CounterGroup& group : request.groups()) {
    std::vector<const Counter*> counters;
    for (std::string_view name : request.NamesOn(group, gpu)) {
      if (const Counter* counter = catalogue.Find(name)) counters.push_back(counter);
    }
    try {
      if (!counters.empty()) catalogue.CreateSet(counters);
    } catch (const sdk::Failure& failure) {
      groups.Add(JsonObject().Add("first", counters[0]->name).Add("problem", failure.what()));
    }
  }
  return groups;
}

JsonList DescribeGpus(const CounterRequest& request, bool with_counters) {
  JsonList gpus;
  std::set<std::string> described;
  for (const sdk::Agent& agent : sdk::Agents()) {
    if (agent.type != sdk::kGpuAgent) continue;
    char pci[32];
    snprintf(pci, sizeof pci, "%04x:%02x:%02x.%x", agent.pci_domain, agent.pci_location >> 8 & 0xff,
             agent.pci_location >> 3 & 0x1f, agent.pci_location & 7);
    JsonObject gpu;
    gpu.Add("node", agent.node).Add("index", sdk::IndexOf(agent));
    gpu.Add("name", agent.name).Add("product", agent.product).Add("pci", pci);
    if (with_counters) {
      const CounterCatalogue catalogue(agent.handle);
      gpu.Add("refused", DescribeGroups(request, catalogue, sdk::IndexOf(agent)));
      if (described.insert(agent.name).second) {
        gpu.Add("counters", DescribeCounters(catalogue)).Add("sampling", DescribeSampling(agent.handle));
      }
    }
    gpus.Add(gpu);
  }
  return gpus;
}

JsonList DescribeWanted(const CounterRequest& request) {
  JsonList wanted;
  for (const CounterGroup& group : request.groups()) {
    for (const auto& [name, gpu] : group) {
      JsonObject counter;
      counter.Add("name", name);
      if (gpu) counter.Add("gpu", *gpu);
      wanted.Add(counter);
    }
  }
  return wanted;
}

std::string_view Setting(const char* variable) {
  const char* value = getenv(variable);
  return value ? value : "";
}

JsonObject Probe(const char* path, bool with_counters) {
  JsonObject answer;
  try {
    const CounterRequest request(Setting);
    answer.Add("wanted", DescribeWanted(request));
    void* library = dlopen(path, RTLD_LAZY);
    if (!library) throw sdk::Failure(dlerror());
    sdk::Bind(library);
    answer.Add("version", sdk::VersionText(sdk::Version()));
    if (sdk::FamilyOf(sdk::Version()) == sdk::Family::kUnknown) return answer;
    LoadExtraCounters(Setting("ROCPROF_EXTRA_COUNTERS_CONTENTS"));
    answer.Add("gpus", DescribeGpus(request, with_counters));
  } catch (const BadSetting& bad) {
    answer.Add("badSetting", JsonObject().Add("variable", bad.variable).Add("problem", bad.what()));
  } catch (const std::exception& error) {
    answer.Add("failure", error.what());
  }
  return answer;
}

}  // namespace
}  // namespace rhpc::rocprofiler

int main(int count, char** arguments) {
  if (count < 2) return fputs("usage: rocprof-hpc-rocm-probe SDK [counters]\n", stderr), 2;
  // On a line of its own, whatever the SDK has printed.
  printf("\n%s\n", rhpc::rocprofiler::Probe(arguments[1], count > 2).json().c_str());
  fflush(stdout);
  _exit(0);  // the SDK's exit handlers expect it to have been started
}
