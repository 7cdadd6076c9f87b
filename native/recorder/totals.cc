#include "recorder/totals.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace rhpc {
namespace {

constexpr size_t kBytesWithSites = 512 << 10, kBytesWithNames = 1536 << 10, kEntryBytes = 256;
constexpr char kOtherNames[] = "(other names)";

template <typename Row>
TotalRow AsTotal(const Row& row, int64_t api) {
  TotalRow total;
  total.start = row.start;
  total.end = row.end;
  total.api = api;
  total.name = row.name;
  total.count = 1;
  total.duration = total.shortest = total.longest = row.end - row.start;
  total.squares = static_cast<double>(total.duration) * total.duration;
  return total;
}

[[gnu::always_inline]] inline void Join(TotalRow& total, const TotalRow& part) {
  total.start = std::min(total.start, part.start);
  total.end = std::max(total.end, part.end);
  total.count += part.count;
  total.duration += part.duration;
  total.shortest = std::min(total.shortest, part.shortest);
  total.longest = std::max(total.longest, part.longest);
  total.squares += part.squares;
  total.bytes += part.bytes;
}

bool IsNamedByApp(int64_t api) {
  return api == Api::kPushedRange || api == Api::kStartedRange || api == Api::kMark || api == Api::kKernel ||
         api == Api::kFramework;
}

}  // namespace

void Totals::Add(const Frame& frame, size_t table, size_t from, size_t to) {
  if (table == CallRow::kTable) return AddCalls(frame, from, to);
  if (table == CounterRow::kTable) unsummed_rows_ += to - from;
  for (size_t index = from; index < to && table == KernelRow::kTable; index++) {
    Add(frame, AsTotal(frame.Get<KernelRow>(index), Api::kKernel));
  }
  for (size_t index = from; index < to && table == MemoryRow::kTable; index++) {
    const auto row = frame.Get<MemoryRow>(index);
    TotalRow part = AsTotal(row, row.api);
    part.bytes = row.bytes;
    Add(frame, part);
  }
  for (size_t index = from; index < to && table == TotalRow::kTable; index++) Add(frame, frame.Get<TotalRow>(index));
  for (size_t index = from; index < to && table == StackSampleRow::kTable; index++) {
    samples_.Add(frame.Get<StackSampleRow>(index));
  }
}

// Every call of the run passes through here, so it reads only the columns that it needs.
void Totals::AddCalls(const Frame& frame, size_t from, size_t to) {
  if (from == to) return;
  const Table& calls = frame.table(CallRow::kTable);
  const auto column = [&](size_t offset) { return reinterpret_cast<const int64_t*>(calls.column(offset / 8)); };
  const int64_t *starts = column(offsetof(CallRow, start)), *ends = column(offsetof(CallRow, end)),
                *names = column(offsetof(CallRow, name)), *sites = column(offsetof(CallRow, site)),
                *bytes = column(offsetof(CallRow, bytes));
  constexpr size_t kApi = offsetof(CallRow, api) / 8, kRepeats = offsetof(CallRow, repeats) / 8;
  const int64_t first_api = calls.value(kApi, from);
  const bool alike = !calls.may_vary(kApi) && !calls.may_vary(kRepeats) && !calls.value(kRepeats, from);
  for (size_t index = from; index < to; index++) {
    if (!alike && calls.value(kRepeats, index)) {
      AddRun(frame, frame.Get<CallRow>(index));
      continue;
    }
    CallRow row;
    row.start = starts[index], row.end = ends[index], row.name = names[index];
    TotalRow part = AsTotal(row, alike ? first_api : calls.value(kApi, index));
    part.site = sites[index], part.bytes = bytes[index];
    // A loop over one call is summed in registers.
    while (alike && index + 1 < to && sites[index + 1] == part.site && names[index + 1] == part.name) {
      index++;
      row.start = starts[index], row.end = ends[index];
      TotalRow next = AsTotal(row, first_api);
      next.bytes = bytes[index];
      Join(part, next);
    }
    Add(frame, part);
  }
}

void Totals::AddRun(const Frame& frame, const CallRow& row) {
  TotalRow part = AsTotal(row, row.api);
  part.site = row.site;
  part.bytes = row.bytes;
  part.count += row.repeats;
  part.duration -= row.idle;
  part.shortest = row.shortest;
  part.longest = row.longest;
  part.squares = static_cast<double>(part.duration) * part.duration / part.count;
  Add(frame, part);
}

[[gnu::always_inline]] inline void Totals::Add(const Frame& frame, const TotalRow& part) {
  Recent& recent = recent_[(part.name * 31 + part.site) % recent_.size()];
  if (__builtin_expect(recent.name != part.name || recent.site != part.site || recent.api != part.api, false)) {
    recent = {part.api, part.name, part.site, &Find(part.api, frame.text(part.name), frame.text(part.site))};
  }
  Join(*recent.total, part);
}

// An API's own functions are few, so they always keep their names.
TotalRow& Totals::Find(int64_t api, std::string_view name, std::string_view site) {
  auto found = totals_.find(std::tuple(api, name, site));
  if (found != totals_.end()) return found->second;
  if (bytes_ > kBytesWithSites >> halvings_ && !site.empty()) return Find(api, name, "");
  if (bytes_ > kBytesWithNames >> halvings_ && IsNamedByApp(api) && name != kOtherNames)
    return Find(api, kOtherNames, "");
  bytes_ += kEntryBytes + name.size() + site.size();
  TotalRow& total = totals_[{api, std::string(name), std::string(site)}];
  total.api = api;
  total.start = total.shortest = INT64_MAX;
  total.end = INT64_MIN;
  return total;
}

void Totals::CopyTo(Frame& frame) const {
  for (const auto& [key, total] : totals_) {
    TotalRow row = total;
    row.name = frame.Intern(std::get<1>(key));
    row.site = frame.Intern(std::get<2>(key));
    frame.Add(row);
  }
  samples_.CopyTo(frame);
}

void Totals::Shrink() {
  const auto before = std::exchange(totals_, {});
  std::vector<const decltype(totals_)::value_type*> longest_first;
  for (const auto& entry : before) longest_first.push_back(&entry);
  std::stable_sort(longest_first.begin(), longest_first.end(),
                   [](const auto* a, const auto* b) { return a->second.duration > b->second.duration; });
  halvings_++;
  bytes_ = 0;
  ForgetTextIds();
  for (const auto* entry : longest_first) {
    const auto& [api, name, site] = entry->first;
    Join(Find(api, name, site), entry->second);
  }
  samples_.Shrink();
}

void Totals::Clear() {
  halvings_ = 0;
  totals_.clear();
  samples_ = {};
  bytes_ = 0;
  ForgetTextIds();
}

}  // namespace rhpc
