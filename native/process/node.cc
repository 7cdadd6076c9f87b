#include "process/node.h"

#include <sys/utsname.h>

#include "base/json.h"
#include "process/files.h"
#include "process/settings.h"
#include "process/text.h"

namespace rhpc {

std::string MachineJson() {
  utsname system{};
  uname(&system);
  std::string id = ReadLine("/etc/machine-id");
  if (id.empty()) id = ReadLine("/var/lib/dbus/machine-id");
  JsonObject machine;
  machine.AddUnlessEmpty("id", id).AddUnlessEmpty("boot_id", ReadLine("/proc/sys/kernel/random/boot_id"));
  machine.AddUnlessEmpty("kernel", system.release)
      .AddUnlessEmpty("architecture", system.machine)
      .AddUnlessEmpty("cpu_model", CpuModel());
  if (const auto online = NumberList::Parse(ReadLine("/sys/devices/system/cpu/online"))) {
    machine.Add("cpus", online->Count());
  }
  if (const auto siblings =
          NumberList::Parse(ReadLine(SysfsPath("devices/system/cpu/cpu0/topology/thread_siblings_list")))) {
    if (siblings->Count() > 1) machine.Add("cpus_per_core", siblings->Count());
  }
  return machine.json();
}

// The kernel writes /proc/cpuinfo a core at a time, and slowly, so only its start is read.
std::string CpuModel() {
  const std::string first_cores = ReadFile("/proc/cpuinfo", 1);
  const std::string model(FieldOf(first_cores, "model name")), part(FieldOf(first_cores, "CPU part"));
  if (!model.empty() || part.empty()) return model;
  return "Arm implementer " + std::string(FieldOf(first_cores, "CPU implementer")) + " part " + part;
}

std::string AllowedCpus() { return std::string(FieldOf(ReadFile("/proc/self/status"), "Cpus_allowed_list")); }

std::string AffinityJson(const std::string& cpus, const std::string& busy_cpus) {
  const auto allowed = NumberList::Parse(cpus);
  const std::string nodes = SysfsPath("devices/system/node/");
  std::string numa_nodes;
  for (const int node : ListNumbered(nodes, "node")) {
    const auto own = NumberList::Parse(ReadLine(nodes + "node" + std::to_string(node) + "/cpulist"));
    if (allowed && own && own->Overlaps(*allowed)) numa_nodes += (numa_nodes.empty() ? "" : ",") + std::to_string(node);
  }
  return JsonObject().Add("cpus", cpus).Add("numa_nodes", numa_nodes).AddUnlessEmpty("busy_cpus", busy_cpus).json();
}

}  // namespace rhpc
