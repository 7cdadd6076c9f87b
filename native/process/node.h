// The machine, and this process's place on it, as JSON for aggregator/model/process-info.ts.
#pragma once
#include <string>

namespace rhpc {

std::string MachineJson();
std::string CpuModel();

// The main thread's, as in `0-3,8`.
std::string AllowedCpus();
std::string AffinityJson(const std::string& cpus, const std::string& busy_cpus);

}  // namespace rhpc
