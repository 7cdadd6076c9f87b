#include "process/node_gauges.h"

#include <algorithm>

#include "process/gauges.h"
#include "process/settings.h"
#include "process/tasks.h"

namespace rhpc {
namespace {

// What these files cost is up to a driver, and grows with the node. So each set is left alone for this many times the
// CPU time that it last took, which keeps each within 0.02% of a core.
constexpr uint64_t kRestPerCost = 5000;
// A NIC's counters may come from its firmware, which also serves the app, while this thread sleeps.
constexpr uint64_t kRestPerWait = 100, kLongestWaitNs = 600'000'000;  // a longer one may be a suspended job's
constexpr uint64_t kSeldomNs = 10'000'000'000;

template <typename Reader>
void ReadIfDue(uint64_t& due_ns, bool last, uint64_t least_rest_ns, Reader read) {
  const uint64_t began_ns = BootNs();
  if (!last && began_ns < due_ns) return;
  const int64_t before_ns = ThreadCpuNs(ThreadId()).value_or(0);
  read();
  const uint64_t cost_ns = ThreadCpuNs(ThreadId()).value_or(before_ns) - before_ns;
  // What is rested too long, since readings come once a second, counts towards the next rest.
  const uint64_t now_ns = BootNs(), from_ns = std::clamp(due_ns, now_ns - std::min(now_ns, kSeldomNs / 10), now_ns);
  due_ns = from_ns + std::max({least_rest_ns, kRestPerCost * cost_ns,
                               kRestPerWait * std::min(now_ns - began_ns, kLongestWaitNs)});
}

}  // namespace

std::vector<SampleRow> NodeGauges::Read(bool leads, bool last) {
  std::vector<SampleRow> rows;
  ReadIfDue(memory_due_ns_, last, leads ? 0 : kSeldomNs, [&] {
    if (const auto used = limits_.ReadUsedBytes()) rows.push_back(GaugeRow(Gauge::kLimitUsedBytes, -1, *used));
  });
  ReadIfDue(kills_due_ns_, last, kSeldomNs, [&] {
    const auto kills = limits_.ReadOomKills();
    if (!first_oom_kills_) first_oom_kills_ = kills;
    if (kills) rows.push_back(GaugeRow(Gauge::kOomKills, -1, *kills - std::min(*kills, *first_oom_kills_)));
  });
  if (!leads) return rows;
  ReadIfDue(nics_due_ns_, last, 0, [&] {
    for (const SampleRow& row : nics_.Read()) rows.push_back(row);
  });
  return rows;
}

}  // namespace rhpc
