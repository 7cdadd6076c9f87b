#include "process/gauges.h"

#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "process/files.h"
#include "process/settings.h"
#include "process/tasks.h"
#include "process/text.h"

namespace rhpc {
namespace {

constexpr size_t kMostThreads = 64;
// A shorter time does not show which threads are busy.
constexpr uint64_t kLeastJudgedNs = 100'000'000;

constexpr std::pair<Gauge::Value, std::string_view> kIoFields[] = {
    {Gauge::kReadBytes, "read_bytes"}, {Gauge::kWrittenBytes, "write_bytes"}, {Gauge::kReadCalls, "syscr"},
    {Gauge::kWriteCalls, "syscw"},     {Gauge::kReadCallBytes, "rchar"},      {Gauge::kWriteCallBytes, "wchar"},
};

int64_t NumberIn(const std::string& lines, std::string_view key) {
  return ParseNumber(FieldOf(lines, key)).value_or(0);
}

// Of /proc's `NUMBER kB`.
int64_t BytesIn(const std::string& lines, std::string_view key) {
  const std::string_view field = FieldOf(lines, key);
  return ParseNumber(field.substr(0, field.find(' '))).value_or(0) * 1024;
}

JsonObject ThreadJson(int thread, const TaskStatus& status) {
  JsonObject json;
  json.Add("id", thread).Add("name", status.name).Add("state", std::string(1, status.state));
  const std::string waiting_in = status.state == 'R' ? "" : ReadLine(ThreadFolder(thread) + "/wchan");
  return json.AddUnlessEmpty("waiting_in", waiting_in == "0" ? "" : waiting_in);
}

}  // namespace

SampleRow GaugeRow(Gauge::Value gauge, int agent, int64_t value) {
  SampleRow row;
  row.gauge = gauge;
  row.agent = agent;
  row.value = value;
  return row;
}

std::vector<SampleRow> ProcessGauges::Read(const std::vector<int>& own_threads, uint64_t own_cpu_ns) {
  timespec cpu{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  const int64_t cpu_ns = cpu.tv_sec * int64_t{1'000'000'000} + cpu.tv_nsec - own_cpu_ns;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  int64_t system_ns = usage.ru_stime.tv_sec * int64_t{1'000'000'000} + usage.ru_stime.tv_usec * 1000;
  // The process's counts are read before our threads', so that none of ours is taken for the app's.
  const std::string io = ReadFile("/proc/self/io");
  std::map<Gauge::Value, int64_t> io_counts;
  for (const auto& [gauge, key] : kIoFields) io_counts[gauge] = NumberIn(io, key);
  for (const int thread : own_threads) {
    const std::string status = ReadFile(ThreadFolder(thread) + "/status");
    usage.ru_nvcsw -= NumberIn(status, "voluntary_ctxt_switches");
    usage.ru_nivcsw -= NumberIn(status, "nonvoluntary_ctxt_switches");
    system_ns -= ReadTaskStatus(ThreadFolder(thread)).system_ns;
    const std::string own_io = ReadFile(ThreadFolder(thread) + "/io");
    for (const auto& [gauge, key] : kIoFields) own_io_[thread][gauge] = NumberIn(own_io, key);
  }
  for (const auto& [thread, counts] : own_io_) {
    for (const auto& [gauge, count] : counts) io_counts[gauge] -= count;
  }
  const std::optional<int> busy = ReadThreads(own_threads);

  std::vector<SampleRow> rows;
  // The parts of a difference are read one after the other, which must not make a running total fall.
  const auto add_total = [&](Gauge::Value gauge, int64_t value) {
    rows.push_back(GaugeRow(gauge, -1, highest_[gauge] = std::max(highest_[gauge], value)));
  };
  add_total(Gauge::kCpuNs, cpu_ns);
  add_total(Gauge::kSystemNs, std::min(system_ns, cpu_ns));
  if (has_run_queue_) {
    add_total(Gauge::kRunQueueNs, total_.run_queue_ns);
    add_total(Gauge::kMainCpuNs, main_.cpu_ns);
    add_total(Gauge::kMainRunQueueNs, main_.run_queue_ns);
    if (busy) rows.push_back(GaugeRow(Gauge::kBusyThreads, -1, *busy));
  }
  add_total(Gauge::kVoluntarySwitches, usage.ru_nvcsw);
  add_total(Gauge::kInvoluntarySwitches, usage.ru_nivcsw);
  add_total(Gauge::kMajorFaults, usage.ru_majflt);
  // The main thread's says nothing of memory once that thread has left.
  const std::string status = ReadFile("/proc/thread-self/status");
  if (const int64_t resident = BytesIn(status, "VmRSS")) {
    rows.push_back(GaugeRow(Gauge::kResidentBytes, -1, resident));
    add_total(Gauge::kPeakResidentBytes, BytesIn(status, "VmHWM"));
  }
  if (const int64_t anonymous = BytesIn(status, "RssAnon")) {
    rows.push_back(GaugeRow(Gauge::kPrivateBytes, -1, anonymous + BytesIn(status, "VmSwap")));
  }
  for (const auto& [gauge, count] : io_counts) {
    if (!io.empty()) add_total(gauge, count);
  }
  // Most kernels do not count it, and say 0.
  if (total_.io_wait_ns) add_total(Gauge::kIoWaitNs, total_.io_wait_ns);
  return rows;
}

std::optional<int> ProcessGauges::ReadThreads(const std::vector<int>& own_threads) {
  const uint64_t now_ns = BootNs(), since_ns = now_ns - std::exchange(read_at_ns_, now_ns);
  const bool judges = since_ns >= kLeastJudgedNs && since_ns < now_ns;
  int busy = 0;
  std::map<int, Times> by_thread;
  std::vector<JsonObject> threads;
  for (const int thread : ListNumbered("/proc/self/task")) {
    if (threads.size() == kMostThreads) break;
    if (std::count(own_threads.begin(), own_threads.end(), thread)) continue;
    const TaskStatus status = ReadTaskStatus(ThreadFolder(thread));
    if (!status.state) continue;
    threads.push_back(ThreadJson(thread, status));
    const std::string schedule = ReadFile(ThreadFolder(thread) + "/schedstat");
    const auto fields = Split(schedule, ' ');
    const auto field = [&](size_t at) { return fields.size() > 1 ? ParseNumber(fields[at]).value_or(0) : 0; };
    has_run_queue_ |= fields.size() > 1;
    const Times now{field(0), field(1), status.io_wait_ns}, before = by_thread_[thread];
    const auto grown = [&](uint64_t Times::*time) { return now.*time - std::min(before.*time, now.*time); };
    total_.run_queue_ns += grown(&Times::run_queue_ns);
    total_.io_wait_ns += grown(&Times::io_wait_ns);
    if (thread == getpid()) main_ = now;
    if (judges && grown(&Times::cpu_ns) + grown(&Times::run_queue_ns) >= since_ns / 4) {
      busy++;
      AddAllowedCpus(thread, busy_cpus_);
    }
    by_thread[thread] = now;
  }
  by_thread_ = std::move(by_thread);
  threads_json_ = JsonList::Of(threads).json();
  return judges ? std::optional(busy) : std::nullopt;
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
    if (value->second) rows.push_back(GaugeRow(sensor.gauge, sensor.agent, *value->second / sensor.per_unit));
  }
  return rows;
}

}  // namespace rhpc
