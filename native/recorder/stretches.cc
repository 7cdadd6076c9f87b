#include "recorder/stretches.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace rhpc {
namespace {

const int64_t* ColumnAt(const Table& table, size_t offset) {
  return reinterpret_cast<const int64_t*>(table.column(offset / 8));
}

int64_t PartOf(int64_t ns, int64_t part, int64_t whole) { return static_cast<double>(ns) * part / whole; }

}  // namespace

void StretchMeter::Add(const Frame& events, int64_t now_ns) {
  ExtendTo(now_ns);
  if (events.table(CallRow::kTable).rows()) AddCalls(events);
  if (events.table(KernelRow::kTable).rows()) AddKernels(events);
}

void StretchMeter::Close(const Frame& state, int64_t now_ns, int64_t paused_ns, Frame& events) {
  ExtendTo(now_ns);
  if (paused_ns > paused_ns_) {
    AddPauses(paused_ns - std::exchange(paused_ns_, paused_ns));
  } else {
    AddOpenCalls(state);
  }
  if (open_.back().end == closed_until_ns_) return;
  for (const StretchRow& row : open_) events.Add(row);
  closed_until_ns_ = open_.back().end;
  open_.clear();
}

void StretchMeter::ExtendTo(int64_t now_ns) {
  if (open_.empty()) open_.push_back({closed_until_ns_, closed_until_ns_});
  for (int64_t line; (line = grid_.After(open_.back().start)) < now_ns;) {
    open_.back().end = line;
    open_.push_back({line, line});
  }
  open_.back().end = std::max(open_.back().end, now_ns);
}

// Every call of the run passes through here. All but the first of a run of plain calls are summed in registers.
void StretchMeter::AddCalls(const Frame& events) {
  const Table& calls = events.table(CallRow::kTable);
  const int64_t *starts = ColumnAt(calls, offsetof(CallRow, start)), *ends = ColumnAt(calls, offsetof(CallRow, end));
  constexpr size_t kApi = offsetof(CallRow, api) / 8, kRepeats = offsetof(CallRow, repeats) / 8;
  const bool alike = !calls.may_vary(kApi) && !calls.may_vary(kRepeats) && !calls.value(kRepeats, 0);
  size_t at = 0, operations_before = 0;
  for (StretchRow& row : open_) {
    const bool last = &row == &open_.back();
    const size_t to = last ? calls.rows() : std::upper_bound(ends + at, ends + calls.rows(), row.end) - ends;
    while (at < to) {
      const uint64_t api = calls.value(kApi, at);
      Cover* const cover = CoverOf(api);
      if (!cover) {
        at = alike ? to : at + 1;
        continue;
      }
      AddCall(events.Get<CallRow>(at), row);
      const size_t first = ++at;
      int64_t ns = 0, until_ns = cover->until_ns;
      for (; at < to && (alike || (calls.value(kApi, at) == api && !calls.value(kRepeats, at))); at++) {
        const int64_t from_ns = std::max(starts[at], until_ns);
        until_ns = std::max(from_ns, ends[at]);
        ns += until_ns - from_ns;
      }
      row.*cover->column += ns;
      cover->until_ns = std::min(until_ns, open_.back().end);
      if (cover != &calls_) continue;
      row.calls += at - first;
      last_call_start_ns_ = starts[at - 1];
    }
    size_t operations = 0;
    for (const size_t table : {MessageRow::kTable, CollectiveRow::kTable}) {
      const size_t rows = events.table(table).rows();
      const uint64_t* const call_of = rows ? events.table(table).column(0) : nullptr;
      operations += last ? rows : std::lower_bound(call_of, call_of + rows, to) - call_of;
    }
    operations = std::max(operations, operations_before);
    row.operations += operations - std::exchange(operations_before, operations);
  }
}

void StretchMeter::AddCall(const CallRow& call, StretchRow& row) {
  Cover& cover = *CoverOf(call.api);
  if (&cover == &calls_ && !call.repeats) row.calls++;
  const int64_t from_ns = std::max(call.start, cover.until_ns), to_ns = std::min(call.end, open_.back().end);
  if (from_ns >= to_ns) return;
  cover.until_ns = to_ns;
  const int64_t between_ns = call.idle ? PartOf(call.idle, to_ns - from_ns, call.end - call.start) : 0;
  Spread(cover.column, from_ns, to_ns, to_ns - from_ns - between_ns);
  if (between_ns && &cover == &calls_) Spread(&StretchRow::between_polls, from_ns, to_ns, between_ns);
}

// One that a whole call has overtaken only listens, or is a loop of polls, whose rows count as they come.
void StretchMeter::AddOpenCalls(const Frame& state) {
  for (size_t index = 0; index < state.table(CallRow::kTable).rows(); index++) {
    const auto call = state.Get<CallRow>(index);
    Cover* const cover = CoverOf(call.api);
    if (!cover || (cover == &calls_ && call.start <= last_call_start_ns_) || call.repeats) continue;
    const int64_t from_ns = std::max(call.start, cover->until_ns), to_ns = open_.back().end;
    if (from_ns < to_ns) Spread(cover->column, from_ns, cover->until_ns = to_ns, to_ns - from_ns);
  }
}

void StretchMeter::AddKernels(const Frame& events) {
  const Table& kernels = events.table(KernelRow::kTable);
  std::vector<std::optional<bool>> is_rccls(events.text_count());
  for (size_t index = 0; index < kernels.rows(); index++) {
    const auto value = [&](size_t offset) -> int64_t { return kernels.value(offset / 8, index); };
    const int64_t start = value(offsetof(KernelRow, start)), end = value(offsetof(KernelRow, end)),
                  name = value(offsetof(KernelRow, name));
    if (!is_rccls[name]) is_rccls[name] = events.text(name).find("ccl") != std::string_view::npos;
    const bool communicates = value(offsetof(KernelRow, link)) || *is_rccls[name];
    RowAt(end)->kernels++;
    if (start < end)
      Spread(communicates ? &StretchRow::gpu_communication : &StretchRow::gpu_compute, start, end, end - start);
  }
}

// Only its sum is known, so it goes where no call was.
void StretchMeter::AddPauses(int64_t ns) {
  const auto free_ns = [](const StretchRow& row) {
    return std::max<int64_t>(row.end - row.start - row.in_calls - row.between_polls, 0);
  };
  int64_t all_free_ns = 0;
  for (const StretchRow& row : open_) all_free_ns += free_ns(row);
  for (StretchRow& row : open_) {
    if (free_ns(row)) row.paused += PartOf(std::min(ns, all_free_ns), free_ns(row), all_free_ns);
  }
}

StretchMeter::Cover* StretchMeter::CoverOf(int64_t api) {
  return api == Api::kMpi || api == Api::kRccl ? &calls_ : api == Api::kHipRuntime ? &gpu_calls_ : nullptr;
}

// What lies outside the open rows goes to the nearest.
void StretchMeter::Spread(int64_t StretchRow::*column, int64_t from_ns, int64_t to_ns, int64_t ns) {
  StretchRow* row = RowAt(from_ns);
  for (; row != &open_.back() && row->end < to_ns; from_ns = row++->end) {
    const int64_t part_ns =
        ns == to_ns - from_ns ? row->end - from_ns : PartOf(ns, row->end - from_ns, to_ns - from_ns);
    row->*column += part_ns;
    ns -= part_ns;
  }
  row->*column += ns;
}

StretchRow* StretchMeter::RowAt(int64_t ns) {
  return &*std::partition_point(open_.begin(), open_.end() - 1, [ns](const StretchRow& row) { return row.end < ns; });
}

}  // namespace rhpc
