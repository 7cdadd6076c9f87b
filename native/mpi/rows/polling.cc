#include "mpi/rows/polling.h"

#include <algorithm>
#include <cstddef>

#include "mpi/rows/ledger.h"

namespace rhpc::mpi {
namespace {

// A thread that has not polled for this long is doing something else.
constexpr int64_t kLongestGapNs = 1'000'000'000;

constexpr double kMostOwedNs = 1e6;

bool HasOpenCall(const Frame& frame, int64_t thread) {
  for (size_t row = 0; row < frame.table(CallRow::kTable).rows(); row++) {
    const CallRow call = frame.Get<CallRow>(row);
    if (call.thread == thread && call.api == Api::kMpi) return true;
  }
  return false;
}

}  // namespace

void Polling::Add(Sink& sink, const PollEvent& poll) {
  Loop& loop = LoopOf(sink.thread());
  const int64_t start = std::max(loop.end, sink.FromTicks(poll.start)), end = std::max(start, sink.FromTicks(poll.end));
  if (loop.polls == 0 || start - loop.end > kLongestGapNs) {
    CloseFolds(loop);
    loop.start = start;
    loop.polls = loop.awaited_count = 0;
  }
  loop.polls++;
  NoteAwaited(loop, poll);
  CloseFoldsIfOvertaken(loop);
  if (WasPaused(poll.start)) {
    CloseFolds(loop);
  } else {
    AddToFold(sink, loop, poll, start, end, 1);
  }
  loop.end = end;
}

void Polling::Add(Sink& sink, const UntimedPollsEvent& run, const UntimedPollsEvent& earlier) {
  const double ns_per_fine = 1.0 / MeasureClock().per_ns;
  int64_t counts[kMostPollSites], polls = 0;
  double wanted_ns = 0;
  for (size_t i = 0; i < kMostPollSites; i++) {
    polls += counts[i] = run.sites[i].count - earlier.sites[i].count;
    wanted_ns += counts[i] * (run.sites[i].mean * ns_per_fine);
  }
  if (polls == 0 && run.reached == earlier.reached) return;
  sink.NoteUntimedCalls(polls);
  if (WasPaused(run.start)) return;
  Loop& loop = LoopOf(sink.thread());
  const int64_t from = std::max(loop.end, sink.FromTicks(run.start));
  const int64_t at_usual_pace = from + polls * (run.period * ns_per_fine);
  const int64_t until = run.reached ? sink.FromTicks(run.reached) : std::min(at_usual_pace, sink.FromTicks(run.end));
  // It may have grown past the snapshot, where the clock's map can still change, and later rows would then overlap it.
  const int64_t to = std::max(from, std::min(until, sink.snapshot_ns()));
  // One sample that was interrupted can spoil a mean, but polls cannot take more than all of the loop's time.
  const double due_ns = std::min<double>(wanted_ns, at_usual_pace - from) + loop.owed_ns;
  const double busy_ns = polls ? std::min<double>(to - from, due_ns) : 0;
  loop.owed_ns = std::min(due_ns - busy_ns, kMostOwedNs);
  CloseFoldsIfOvertaken(loop);
  int64_t at = from;
  for (size_t i = 0; i < kMostPollSites; i++) {
    if (counts[i] == 0) continue;
    const auto& site = run.sites[i];
    const int64_t start = at;
    at += static_cast<int64_t>(busy_ns * (counts[i] * (site.mean * ns_per_fine) / wanted_ns));
    AddToFold(sink, loop, {0, 0, site.address, site.function}, start, at, counts[i]);
  }
  loop.end = to;
}

// The calls take up all the time from `start` to `end`.
void Polling::AddToFold(Sink& sink, Loop& loop, const CallEvent& call, int64_t start, int64_t end, int64_t count) {
  Frame& frame = sink.frame();
  const int64_t busy = end - start, shortest = count == 1 ? busy : busy / count,
                longest = shortest + (shortest * count != busy);
  Fold* const last = loop.folds + loop.fold_count;
  Fold* fold = std::find_if(
      loop.folds, last, [&](const Fold& known) { return known.site == call.site && known.function == call.function; });
  if (fold == last) {
    if (loop.fold_count == kMostPollSites) CloseFolds(loop);
    const CallRow row = TheLedger().RowOf(sink, call, start, end);
    fold = &loop.folds[loop.fold_count++];
    *fold = {call.site, call.function, frame.Add(row), row, 0, 0, shortest, longest};
    loop.frame = &frame;
    loop.rows_seen = frame.table(CallRow::kTable).rows();
  }
  fold->count += count;
  fold->busy += busy;
  fold->shortest = std::min(fold->shortest, shortest);
  fold->longest = std::max(fold->longest, longest);
  loop.end = end;
}

// By a later row of the thread that is of another kind, such as a GPU call.
void Polling::CloseFoldsIfOvertaken(Loop& loop) {
  if (loop.fold_count == 0) return;
  const Table& calls = loop.frame->table(CallRow::kTable);
  for (; loop.fold_count && loop.rows_seen < calls.rows(); loop.rows_seen++) {
    if (static_cast<int64_t>(calls.value(offsetof(CallRow, thread) / 8, loop.rows_seen)) == loop.thread)
      CloseFolds(loop);
  }
}

void Polling::CloseAllFolds() {
  for (const auto& loop : all_) CloseFolds(*loop);
}

// The time between calls all goes to the last row that has repeats. Without one, the rows keep their real times.
[[gnu::noinline]] void Polling::CloseFolds(Loop& loop) {
  if (loop.fold_count == 0) return;
  int64_t at = loop.folds[0].row.start, idle = loop.end - at;
  const Fold* holder = nullptr;
  for (size_t i = 0; i < loop.fold_count; i++) {
    idle -= loop.folds[i].busy;
    if (loop.folds[i].count > 1) holder = &loop.folds[i];
  }
  for (size_t i = 0; holder && i < loop.fold_count; i++) {
    Fold& fold = loop.folds[i];
    CallRow& row = fold.row;
    row.start = at;
    row.idle = &fold == holder ? idle : 0;
    row.end = at += fold.busy + row.idle;
    row.repeats = fold.count - 1;
    row.shortest = row.repeats ? fold.shortest : 0;
    row.longest = row.repeats ? fold.longest : 0;
    loop.frame->Set(fold.index, row);
  }
  loop.fold_count = 0;
}

void Polling::NoteAwaited(Loop& loop, const PollEvent& poll) {
  const bool known = std::any_of(loop.awaited, loop.awaited + loop.awaited_count, [&](const PollEvent& earlier) {
    return earlier.awaited == poll.awaited && earlier.source == poll.source && earlier.tag == poll.tag;
  });
  if (!known && loop.awaited_count < kMostAwaited) loop.awaited[loop.awaited_count++] = poll;
}

void Polling::DescribeLoops(Sink& sink) {
  Ledger& ledger = TheLedger();
  const int64_t now = sink.snapshot_ns();
  for (const auto& loop : all_) {
    if (loop->thread && now - loop->end > kLongestGapNs) Interrupt(loop->thread);
    if (!loop->thread || loop->polls < 2 || HasOpenCall(sink.frame(), loop->thread)) continue;
    const PollEvent *first = loop->awaited, *const last = first + loop->awaited_count;
    const PollEvent* named = std::find_if(first, last, [](const PollEvent& poll) { return poll.awaited != 0; });
    CallRow row = ledger.RowOf(sink, named == last ? *first : *named, loop->start, now);
    row.thread = loop->thread;
    const size_t call = sink.frame().Add(row);
    for (const PollEvent* poll = first; poll != last; poll++) {
      if (poll->source == kNobody) {
        DescribeAwaited(sink, call, loop->thread, poll->awaited);
      } else {
        DescribeProbe(sink, call, poll->awaited, {poll->source, poll->tag, 0});
      }
    }
  }
}

Polling::Loop& Polling::LoopOf(int64_t thread) {
  if (Loop** known = loops_.Find(thread)) return **known;
  auto unused = std::find_if(all_.begin(), all_.end(), [](const auto& loop) { return loop->thread == 0; });
  Loop& loop = unused == all_.end() ? *all_.emplace_back(std::make_unique<Loop>()) : **unused;
  loop.thread = thread;
  loop.polls = loop.fold_count = 0;
  loop.end = INT64_MIN / 2;
  loop.owed_ns = 0;
  return *(loops_[thread] = &loop);
}

int64_t Polling::Interrupt(int64_t thread) {
  Loop** known = loops_.Find(thread);
  if (!known) return INT64_MIN;
  Loop& loop = **known;
  CloseFolds(loop);
  loop.thread = 0;
  loops_.Erase(thread);
  return loop.end;
}

[[gnu::flatten]] void PollEvent::Record(Sink& sink, std::string_view) const { TheLedger().polling.Add(sink, *this); }

void UntimedPollsEvent::Record(Sink& sink, std::string_view seen) const {
  UntimedPollsEvent earlier{};
  seen.copy(reinterpret_cast<char*>(&earlier), sizeof earlier);
  TheLedger().polling.Add(sink, *this, earlier);
}

}  // namespace rhpc::mpi
