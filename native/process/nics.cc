#include "process/nics.h"

#include <unistd.h>

#include <utility>

#include "base/json.h"
#include "process/files.h"
#include "process/gauges.h"
#include "process/settings.h"
#include "process/text.h"

namespace rhpc {
namespace {

constexpr size_t kMostEthernets = 16;

struct Source {
  std::string_view kind;
  Gauge::Value gauge;
  uint64_t unit;
  // Their values are summed.
  std::string_view files;
};

// From Linux's Documentation/ABI (sysfs-class-infiniband, sysfs-class-net-statistics) and HPE's cxi driver.
constexpr Source kSources[] = {
    {"infiniband", Gauge::kNicSentBytes, 4, "port_xmit_data"},
    {"infiniband", Gauge::kNicReceivedBytes, 4, "port_rcv_data"},
    {"infiniband", Gauge::kNicErrors, 1,
     "symbol_error port_rcv_errors port_xmit_discards link_error_recovery link_downed"},
    {"infiniband", Gauge::kNicWaitTicks, 1, "port_xmit_wait"},
    {"cxi", Gauge::kNicSentBytes, 1, "hni_sts_tx_ok_octets"},
    {"cxi", Gauge::kNicReceivedBytes, 1, "hni_sts_rx_ok_octets"},
    {"cxi", Gauge::kNicErrors, 1, "hni_pcs_uncorrected_cw"},
    {"cxi", Gauge::kNicWaitTicks, 1,
     "hni_tx_paused_0 hni_tx_paused_1 hni_tx_paused_2 hni_tx_paused_3 hni_tx_paused_4 hni_tx_paused_5 hni_tx_paused_6 "
     "hni_tx_paused_7"},
    {"ethernet", Gauge::kNicSentBytes, 1, "tx_bytes"},
    {"ethernet", Gauge::kNicReceivedBytes, 1, "rx_bytes"},
    // `rx_dropped` also counts packets of protocols that nobody listens to.
    {"ethernet", Gauge::kNicErrors, 1, "rx_errors rx_missed_errors tx_errors tx_dropped"},
};

struct Device {
  std::string name;
  std::string_view kind;
  std::vector<std::string> counter_folders;
};

// Bridges, bonds and the like only repeat what real devices count, but a container has nothing else.
std::vector<Device> Ethernets() {
  const std::string interfaces = SysfsPath("class/net/");
  std::vector<Device> real, others;
  for (const std::string& name : ListFolder(interfaces)) {
    const std::string folder = interfaces + name;
    auto& list = access((folder + "/device").c_str(), F_OK) == 0 ? real : others;
    const std::string state = list.size() < kMostEthernets ? ReadLine(folder + "/operstate") : "";
    if ((state == "up" || state == "unknown") && ReadNumber(folder + "/type") == 1u) {
      list.push_back({name, "ethernet", {folder + "/statistics/"}});
    }
  }
  return real.empty() ? others : real;
}

std::vector<Device> FindDevices() {
  std::vector<Device> devices;
  for (const std::string& name : ListFolder(SysfsPath("class/infiniband"))) {
    const std::string ports = SysfsPath("class/infiniband/") + name + "/ports/";
    devices.push_back({name, "infiniband", {}});
    for (const std::string& port : ListFolder(ports))
      devices.back().counter_folders.push_back(ports + port + "/counters/");
  }
  for (const std::string& name : ListFolder(SysfsPath("class/cxi"))) {
    devices.push_back({name, "cxi", {SysfsPath("class/cxi/") + name + "/device/telemetry/"}});
  }
  for (Device& device : Ethernets()) devices.push_back(std::move(device));
  return devices;
}

// Slingshot's are `VALUE@TIME`.
std::optional<uint64_t> ReadCounter(const std::string& path) {
  const std::string text = ReadFile(path);
  return ParseNumber(std::string_view(text).substr(0, text.find('@')));
}

}  // namespace

Nics::Nics() {
  JsonList list;
  int agent = kFirstNicAgent;
  for (const auto& [name, kind, folders] : FindDevices()) {
    list.Add(JsonObject().Add("name", name).Add("kind", kind));
    for (const Source& source : kSources) {
      if (source.kind != kind) continue;
      Counter& counter = counters_.emplace_back(Counter{agent, source.gauge, source.unit, {}});
      for (const std::string& folder : folders) {
        for (const std::string_view file : Split(source.files, ' ')) {
          counter.files.push_back({folder + std::string(file), std::nullopt});
        }
      }
    }
    agent--;
  }
  json_ = list.json();
}

std::vector<SampleRow> Nics::Read() {
  std::vector<SampleRow> rows;
  for (Counter& counter : counters_) {
    bool is_known = false;
    for (File& file : counter.files) {
      const auto value = ReadCounter(file.path);
      if (!value) continue;
      is_known = true;
      // One that fell was reset, or has wrapped.
      const uint64_t before = std::exchange(file.last, value).value_or(*value);
      counter.total += (*value >= before ? *value - before : *value) * counter.unit;
    }
    if (is_known) rows.push_back(GaugeRow(counter.gauge, counter.agent, counter.total));
  }
  return rows;
}

}  // namespace rhpc
