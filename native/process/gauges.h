// The readings of the `sample` table, without their time.
#pragma once
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "process/agents.h"
#include "process/tasks.h"
#include "records.h"

namespace rhpc {

SampleRow GaugeRow(Gauge::Value gauge, int agent, int64_t value);

class ProcessGauges {
 public:
  // The recorder's own threads are left out.
  std::vector<SampleRow> Read(const std::vector<int>& own_threads, uint64_t own_cpu_ns);

  // The app's threads at the last reading.
  const std::string& threads_json() const { return threads_json_; }

  // Those that any of its busy threads was allowed so far.
  const CpuSet& busy_cpus() const { return busy_cpus_; }

 private:
  struct Times {
    uint64_t cpu_ns = 0, run_queue_ns = 0, io_wait_ns = 0;
  };

  // How many were busy since the last reading, if that is long enough ago.
  std::optional<int> ReadThreads(const std::vector<int>& own_threads);

  std::map<int, Times> by_thread_;
  Times total_, main_;
  uint64_t read_at_ns_ = 0;
  CpuSet busy_cpus_;
  // By thread of ours. What one has done stays in the process's counts after it has ended.
  std::map<int, std::map<Gauge::Value, int64_t>> own_io_;
  bool has_run_queue_ = false;
  std::map<int, int64_t> highest_;
  std::string threads_json_;
};

// Clock, power and temperature of the GPUs that have sensors.
class GpuGauges {
 public:
  explicit GpuGauges(const std::vector<Gpu>& gpus);
  std::vector<SampleRow> Read(const std::set<int>& agents) const;

 private:
  struct Sensor {
    int agent;
    Gauge::Value gauge;
    std::string path;
    uint64_t per_unit;
  };
  std::vector<Sensor> sensors_;
};

}  // namespace rhpc
