// The GPUs that this process can see.
#include <glob.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "base/json.h"
#include "cupti/back_end.h"

namespace rhpc::cupti {
namespace {

// Calls the driver that loaded this library. False if that failed.
template <typename... Arguments>
bool AskDriver(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<CUresult (*)(Arguments...)>(InDriver(name));
  return function && function(arguments...) == CUDA_SUCCESS;
}

std::string PciFolder() {
  const std::string sysfs = host->setting("ROCPROF_HPC_SYSFS");
  return (sysfs.empty() ? "/sys" : sysfs) + "/bus/pci/devices/";
}

std::string PciProperty(const std::string& address, const char* name) {
  std::string value;
  std::ifstream(PciFolder() + address + '/' + name) >> value;
  return value;
}

// Ranks number their visible devices alike, so a GPU goes by its place among the node's, as in nvidia-smi.
std::vector<std::string> NodeGpus() {
  std::vector<std::string> addresses;
  glob_t found{};
  glob((PciFolder() + '*').c_str(), 0, nullptr, &found);
  for (size_t i = 0; i < found.gl_pathc; i++) {
    const std::string address = found.gl_pathv[i] + PciFolder().size();
    const bool display = PciProperty(address, "class").rfind("0x03", 0) == 0;
    if (display && PciProperty(address, "vendor") == "0x10de") addresses.push_back(address);
  }
  globfree(&found);
  return addresses;
}

int Attribute(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  AskDriver("cuDeviceGetAttribute", &value, attribute, device);
  return value;
}

std::string PciAddress(CUdevice device) {
  char text[32];
  std::snprintf(text, sizeof text, "%04x:%02x:%02x.0", Attribute(device, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                Attribute(device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                Attribute(device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
  return text;
}

JsonObject Describe(CUdevice device, int64_t id) {
  char product[256] = "";
  size_t memory = 0;
  AskDriver("cuDeviceGetName", product, static_cast<int>(sizeof product), device);
  AskDriver("cuDeviceTotalMem_v2", &memory, device);
  const int architecture = 10 * Attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                           Attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  const int cache_kb = Attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE) >> 10;
  JsonObject agent;
  agent.Add("id", id).Add("type", "GPU").Add("name", "sm_" + std::to_string(architecture)).Add("product", product);
  agent.Add("pci", PciAddress(device)).Add("logical_id", id).Add("type_index", id);
  const std::string numa_node = PciProperty(PciAddress(device), "numa_node");
  if (std::isdigit(numa_node.c_str()[0])) agent.Add("numa_node", std::atoi(numa_node.c_str()));
  agent.Add("properties", JsonObject()
                              .Add("cu_count", Attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT))
                              .Add("wave_front_size", Attribute(device, CU_DEVICE_ATTRIBUTE_WARP_SIZE)));
  agent.Add("caches", JsonList().Add(JsonObject().Add("level", 2).Add("size", cache_kb)));
  agent.Add("mem_banks", JsonList().Add(JsonObject().Add("size_in_bytes", memory))).Add("io_links", JsonList());
  return agent;
}

std::vector<int64_t> DescribeAgents() {
  const std::vector<std::string> node = NodeGpus();
  std::vector<int64_t> ids;
  JsonList agents;
  int count = 0;
  AskDriver("cuDeviceGetCount", &count);
  for (CUdevice device = 0; device < count; device++) {
    const auto place = std::find(node.begin(), node.end(), PciAddress(device));
    ids.push_back(place == node.end() ? node.size() + device : place - node.begin());
    agents.Add(Describe(device, ids.back()));
  }
  if (count) host->set_info("agents", agents.json().c_str());
  return ids;
}

}  // namespace

void* InDriver(const char* function) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return driver ? dlsym(driver, function) : nullptr;
}

int64_t AgentOf(uint32_t device) {
  static const auto& ids = *new std::vector<int64_t>(DescribeAgents());
  return device < ids.size() ? ids[device] : device;
}

}  // namespace rhpc::cupti
