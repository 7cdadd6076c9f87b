#include "process/agents.h"

#include <cinttypes>
#include <cstdio>
#include <map>

#include "base/json.h"
#include "process/files.h"
#include "process/node.h"
#include "process/settings.h"
#include "process/text.h"

namespace rhpc {
namespace {

using Properties = std::map<std::string, uint64_t, std::less<>>;

// rocprofv3's columns that a CPU's file lacks.
constexpr const char* kZeroIfAbsent[] = {"num_xcc",
                                         "max_engine_clk_fcompute",
                                         "sdma_fw_version",
                                         "fw_version",
                                         "capability",
                                         "family_id",
                                         "hive_id",
                                         "local_mem_size",
                                         "gfx_target_version",
                                         "num_gws",
                                         "drm_render_minor",
                                         "domain",
                                         "num_sdma_engines",
                                         "num_sdma_xgmi_engines",
                                         "num_sdma_queues_per_engine",
                                         "num_cp_queues"};

// Lines of `key value`. Those whose value is not one number are left out.
Properties ReadProperties(const std::string& folder) {
  Properties properties;
  const std::string text = ReadFile(folder + "/properties");
  for (const std::string_view line : Split(text, '\n')) {
    const size_t blank = line.find(' ');
    const auto value = blank == line.npos ? std::nullopt : ParseNumber(line.substr(blank));
    if (value) properties.emplace(line.substr(0, blank), *value);
  }
  return properties;
}

// A number that JavaScript would round becomes a text.
JsonObject ToJson(const Properties& properties) {
  JsonObject json;
  for (const auto& [key, value] : properties) {
    if (value >> 53) {
      json.Add(key, std::to_string(value));
    } else {
      json.Add(key, value);
    }
  }
  return json;
}

JsonList PartsJson(const std::string& folder) {
  JsonList parts;
  for (const int number : ListNumbered(folder)) {
    const Properties part = ReadProperties(folder + "/" + std::to_string(number));
    if (!part.empty()) parts.Add(ToJson(part));
  }
  return parts;
}

uint64_t Quotient(uint64_t dividend, uint64_t divisor) { return divisor ? dividend / divisor : 0; }

void Derive(Properties& agent, bool is_gpu) {
  for (const char* key : kZeroIfAbsent) agent.emplace(key, 0);
  agent["cu_count"] = is_gpu ? Quotient(agent["simd_count"], agent["simd_per_cu"]) : agent["cpu_cores_count"];
  agent["max_waves_per_cu"] = agent["simd_per_cu"] * agent["max_waves_per_simd"];
  agent["num_shader_banks"] = Quotient(agent["array_count"], agent["simd_arrays_per_engine"]);
  agent["cu_per_engine"] = Quotient(agent["cu_count"], agent["num_shader_banks"]);
  for (const char* key : {"fw_version", "sdma_fw_version"}) agent[key] &= 0x3ff;
  agent["workgroup_max_size"] = is_gpu ? 1024 : 0;
  agent["grid_max_size"] = is_gpu ? UINT32_MAX : 0;
  for (const std::string axis : {"x", "y", "z"}) {
    agent["workgroup_max_dim_" + axis] = agent["workgroup_max_size"];
    agent["grid_max_dim_" + axis] = !is_gpu ? 0 : axis == "x" ? INT32_MAX : UINT16_MAX;
  }
}

std::string GpuName(uint64_t target, const std::string& model) {
  if (!target) return model.empty() ? "gfx" : model;
  return Formatted("gfx%" PRIu64 "%" PRIu64 "%" PRIx64, target / 10000 % 100, target / 100 % 100, target % 100);
}

std::string PciAddress(uint64_t domain, uint64_t location) {
  return Formatted("%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".%" PRIx64, domain, location >> 8 & 0xff,
                   location >> 3 & 0x1f, location & 7);
}

// KFD numbers the CPUs' agents as the kernel numbers NUMA nodes, and links each GPU to the nearest over the bus.
std::optional<uint64_t> NumaNodeOfGpu(const std::string& folder, const std::string& device, size_t cpu_agents) {
  if (const auto node = ReadNumber(device + "/numa_node")) return node;
  for (const int link : ListNumbered(folder + "/io_links")) {
    const Properties properties = ReadProperties(folder + "/io_links/" + std::to_string(link));
    const auto to = properties.find("node_to");
    if (to != properties.end() && to->second < cpu_agents) return to->second;
  }
  return std::nullopt;
}

class AgentReader {
 public:
  // A node that a control group hides has no properties. Only GPUs are hidden, and they keep their place in the count.
  void Read(int id, const std::string& folder) {
    Properties properties = ReadProperties(folder);
    hidden_gpus_ += properties.empty();
    if (properties.empty()) return;
    const bool is_gpu = properties["simd_count"] > 0;
    const size_t type_index = is_gpu ? hidden_gpus_ + agents_.gpus.size() : cpus_;
    const size_t logical_id = cpus_ + agents_.gpus.size();
    Derive(properties, is_gpu);
    properties["node_id"] = id;
    properties["logical_node_id"] = logical_id;
    properties["gpu_id"] = ReadNumber(folder + "/gpu_id").value_or(0);
    const std::string model = ReadLine(folder + "/name");
    const std::string name = is_gpu ? GpuName(properties["gfx_target_version"], model) : cpu_model_;
    std::string product = name;
    JsonObject agent;
    agent.Add("id", id).Add("type", is_gpu ? "GPU" : "CPU").Add("name", name);
    if (is_gpu) {
      const std::string pci = PciAddress(properties["domain"], properties["location_id"]);
      // The partitions of one GPU differ in the address's function, but only the first is a device.
      const std::string device = SysfsPath("bus/pci/devices/") + pci.substr(0, pci.size() - 1) + "0";
      product = ReadLine(device + "/product_name");
      agent.Add("pci", pci);
      if (const uint64_t unique = properties["unique_id"]) agent.Add("uuid", Formatted("GPU-%016" PRIx64, unique));
      if (const auto node = NumaNodeOfGpu(folder, device, cpus_)) agent.Add("numa_node", *node);
      agents_.gpus.push_back({id, device});
    } else {
      agent.Add("numa_node", id);
      cpus_++;
    }
    JsonObject columns = ToJson(properties);
    columns.Add("agent_type", is_gpu ? "GPU" : "CPU").Add("name", name);
    columns.Add("vendor_name", is_gpu ? "AMD" : "CPU");
    columns.Add("product_name", product).Add("model_name", model);
    agent.AddUnlessEmpty("product", product).Add("logical_id", logical_id).Add("type_index", type_index);
    agent.Add("properties", columns);
    for (const char* parts : {"caches", "mem_banks", "io_links"}) agent.Add(parts, PartsJson(folder + "/" + parts));
    listed_.Add(agent);
  }

  Agents Finish() {
    if (!listed_.empty()) agents_.json = listed_.json();
    return std::move(agents_);
  }

 private:
  const std::string cpu_model_ = CpuModel();
  Agents agents_;
  JsonList listed_;
  size_t cpus_ = 0, hidden_gpus_ = 0;
};

}  // namespace

Agents ReadAgents() {
  const std::string nodes = SysfsPath("class/kfd/kfd/topology/nodes/");
  AgentReader reader;
  for (const int id : ListNumbered(nodes)) reader.Read(id, nodes + std::to_string(id));
  return reader.Finish();
}

}  // namespace rhpc
