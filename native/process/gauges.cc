#include "process/gauges.h"

#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "process/files.h"
#include "process/tasks.h"
#include "process/text.h"

namespace rhpc {
namespace {

constexpr size_t kMostThreads = 64;

SampleRow Reading(Gauge::Value gauge, int agent, int64_t value) {
  SampleRow row;
  row.gauge = gauge;
  row.agent = agent;
  row.value = value;
  return row;
}

int64_t NumberIn(const std::string& lines, std::string_view key) {
  return ParseNumber(FieldOf(lines, key)).value_or(0);
}

JsonObject ThreadJson(int thread, const TaskStatus& status) {
  JsonObject json;
  json.Add("id", thread).Add("name", status.name).Add("state", std::string(1, status.state));
  const std::string waiting_in = status.state == 'R' ? "" : ReadLine(ThreadFolder(thread) + "/wchan");
  return json.AddUnlessEmpty("waiting_in", waiting_in == "0" ? "" : waiting_in);
}

}  // namespace

std::vector<SampleRow> ProcessGauges::Read(const std::vector<int>& own_threads, uint64_t own_cpu_ns) {
  timespec cpu{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const std::string io = ReadFile("/proc/self/io");
  int64_t written = NumberIn(io, "write_bytes");
  for (const int thread : own_threads) {
    const std::string status = ReadFile(ThreadFolder(thread) + "/status");
    usage.ru_nvcsw -= NumberIn(status, "voluntary_ctxt_switches");
    usage.ru_nivcsw -= NumberIn(status, "nonvoluntary_ctxt_switches");
    written -= NumberIn(ReadFile(ThreadFolder(thread) + "/io"), "write_bytes");
  }
  ReadThreads(own_threads);

  std::vector<SampleRow> rows;
  // The parts of a difference are read one after the other, which must not make a running total fall.
  const auto add_total = [&](Gauge::Value gauge, int64_t value) {
    rows.push_back(Reading(gauge, -1, highest_[gauge] = std::max(highest_[gauge], value)));
  };
  add_total(Gauge::kCpuNs, cpu.tv_sec * int64_t{1'000'000'000} + cpu.tv_nsec - own_cpu_ns);
  if (has_run_queue_) add_total(Gauge::kRunQueueNs, total_.run_queue_ns);
  add_total(Gauge::kVoluntarySwitches, usage.ru_nvcsw);
  add_total(Gauge::kInvoluntarySwitches, usage.ru_nivcsw);
  add_total(Gauge::kMajorFaults, usage.ru_majflt);
  if (const uint64_t resident = ReadTaskStatus("/proc/thread-self").resident_bytes) {
    rows.push_back(Reading(Gauge::kResidentBytes, -1, resident));
  }
  if (!io.empty()) {
    add_total(Gauge::kReadBytes, NumberIn(io, "read_bytes"));
    add_total(Gauge::kWrittenBytes, written);
  }
  // Most kernels do not count it, and say 0.
  if (total_.io_wait_ns) add_total(Gauge::kIoWaitNs, total_.io_wait_ns);
  return rows;
}

void ProcessGauges::ReadThreads(const std::vector<int>& own_threads) {
  std::map<int, Delays> by_thread;
  std::vector<JsonObject> threads;
  for (const int thread : ListNumbered("/proc/self/task")) {
    if (threads.size() == kMostThreads) break;
    const TaskStatus status = ReadTaskStatus(ThreadFolder(thread));
    if (!status.state || std::count(own_threads.begin(), own_threads.end(), thread)) continue;
    threads.push_back(ThreadJson(thread, status));
    const std::string schedule = ReadFile(ThreadFolder(thread) + "/schedstat");
    const auto fields = Split(schedule, ' ');
    has_run_queue_ |= fields.size() > 1;
    const Delays now{fields.size() > 1 ? ParseNumber(fields[1]).value_or(0) : 0, status.io_wait_ns};
    const Delays before = by_thread_[thread];
    total_.run_queue_ns += now.run_queue_ns - std::min(before.run_queue_ns, now.run_queue_ns);
    total_.io_wait_ns += now.io_wait_ns - std::min(before.io_wait_ns, now.io_wait_ns);
    by_thread[thread] = now;
  }
  by_thread_ = std::move(by_thread);
  threads_json_ = JsonList::Of(threads).json();
}

GpuGauges::GpuGauges(const std::vector<Gpu>& gpus) {
  for (const Gpu& gpu : gpus) {
    const std::vector<int> monitors = ListNumbered(gpu.device_folder + "/hwmon", "hwmon");
    if (monitors.empty()) continue;
    const std::string folder = gpu.device_folder + "/hwmon/hwmon" + std::to_string(monitors[0]) + "/";
    const auto add_first = [&](Gauge::Value gauge, uint64_t per_unit, std::initializer_list<const char*> files) {
      for (const char* file : files) {
        if (access((folder + file).c_str(), R_OK) == 0)
          return sensors_.push_back({gpu.id, gauge, folder + file, per_unit});
      }
    };
    add_first(Gauge::kGpuClockMhz, 1'000'000, {"freq1_input"});
    add_first(Gauge::kGpuPowerMilliwatts, 1000, {"power1_average", "power1_input"});
    // The junction, by which a GPU throttles, else the edge.
    add_first(Gauge::kGpuMillidegrees, 1, {"temp2_input", "temp1_input"});
  }
}

std::vector<SampleRow> GpuGauges::Read(const std::set<int>& agents) const {
  std::vector<SampleRow> rows;
  std::map<std::string_view, std::optional<uint64_t>> values;
  for (const Sensor& sensor : sensors_) {
    if (!agents.count(sensor.agent)) continue;
    const auto [value, is_new] = values.try_emplace(sensor.path);
    if (is_new) value->second = ReadNumber(sensor.path);
    if (value->second) rows.push_back(Reading(sensor.gauge, sensor.agent, *value->second / sensor.per_unit));
  }
  return rows;
}

}  // namespace rhpc
