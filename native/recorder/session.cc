#include "recorder/session.h"

#include <stdlib.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/allocation.h"
#include "recorder/flush_hooks.h"
#include "recorder/info.h"
#include "recorder/keep_errno.h"
#include "recorder/lifecycle.h"
#include "recorder/overhead.h"
#include "recorder/own_threads.h"
#include "recorder/pauses.h"
#include "recorder/sampling.h"
#include "recorder/standstill.h"

namespace rhpc {
namespace {

// Together they stay under the second that a killed process may lose.
constexpr int64_t kWritePeriodNs = 750 * kMillisecond, kHookWaitNs = 150 * kMillisecond;

constexpr int64_t kFirstWriteNs = 20 * kMillisecond, kInfoPeriodNs = 4 * kSecond;

// Between two writes. The watcher's samples are events too.
constexpr uint64_t kStillEvents = 4;

uint64_t RealNsAt(uint64_t boot_ns) {
  timespec real;
  clock_gettime(CLOCK_REALTIME, &real);
  return real.tv_sec * kSecond + real.tv_nsec - (BootNs() - boot_ns);
}

// The innermost call of the thread, or failing that of any thread. Ranges are no calls.
std::string_view CallInProgress(const Frame& state, int thread) {
  std::optional<CallRow> best;
  const auto order = [thread](const CallRow& row) { return std::pair(row.thread == thread, row.start); };
  for (size_t index = 0; index < state.table(CallRow::kTable).rows(); index++) {
    const auto row = state.Get<CallRow>(index);
    if (row.api == Api::kPushedRange || row.api == Api::kStartedRange) continue;
    if (!best || order(row) > order(*best)) best = row;
  }
  return best ? state.text(best->name) : "";
}

}  // namespace

// While it lives, a fork waits.
class Session::Busy {
 public:
  explicit Busy(Session& session) : session_(session) {
    for (session.busy_ = true; session.holds_ > 0; session.busy_ = true) {
      session.busy_ = false;
      Sleep(kMillisecond);
    }
  }
  ~Busy() { session_.busy_ = false; }

 private:
  Session& session_;
};

Session::Session(uint64_t origin_boot_ns)
    : pid_(getpid()),
      origin_boot_ns_(origin_boot_ns),
      origin_real_ns_(RealNsAt(origin_boot_ns)),
      stretches_(origin_real_ns_),
      journal_(writer_, origin_real_ns_),
      collector_(intake_, origin_boot_ns, [this] { FinishFrame(false); }) {}

void Session::Start(uint64_t began_ns) {
  const Variables variables = CurrentVariables();
  ReserveMemory();
  writer_.Start(variables, [this] { AskForWrite(); });
  watcher_.Start(variables);
  StartSampling();
  start_cost_ns_ = BootNs() - began_ns;
  StartOwnThread(Posts::kNothing, Runs::kOwnCode, [this] { Run(); });
}

uint32_t Session::AskForWrite() {
  const uint32_t ticket = ++writes_asked_;
  intake_.WakeCollector();
  return ticket;
}

void Session::Flush() {
  const KeepErrno keep_errno;
  if (MayPostEvents()) writer_.AwaitMark(AskForWrite(), kSecond);
}

void Session::Finish(Patience patience) {
  if (!MayPostEvents()) return;
  FinishSampling(patience.writing_ns / 20);
  watcher_.Finish(patience.writing_ns / 20);
  finishing_ = true;
  AskForWrite();
  writer_.AwaitEnd(patience);
}

void Session::Stop() {
  intake_.Close();
  writer_.Close();
  watcher_.Finish(0);
  FinishSampling(0);
}

void Session::Discard() {
  writer_.Discard();
  Stop();
  writer_.AwaitEnd({kSecond, kSecond});
}

bool Session::HoldCollector() {
  holds_++;
  for (int step = 0; busy_ && step < 2000; step++) Sleep(kMillisecond / 10);
  return !busy_;
}

void Session::Run() {
  uint32_t answered = 0;
  const auto asked = [&] { return writes_asked_ != answered; };
  uint64_t due = BootNs() + kWritePeriodNs;
  TakeEventsUntil(BootNs() + kFirstWriteNs, asked);
  if (IsAwaitingRank()) TakeEventsUntil(due, asked);
  while (!intake_.closed) {
    due = BootNs() + kWritePeriodNs;
    answered = writes_asked_;
    const bool last = finishing_;
    const uint32_t round = StartFlushHooks();
    TakeEventsUntil(BootNs() + kHookWaitNs, [round] { return FlushHooksHaveRun(round); });
    if (!intake_.closed) Write(answered, last);
    if (last) return Stop();
    // The C library ends a process with its last thread, and would wait for ours.
    if (watcher_.TakeAppIsGone()) StartOwnThread(Posts::kEvents, Runs::kAppsCode, [] { exit(0); });
    TakeEventsUntil(due, asked);
  }
}

void Session::TakeEventsUntil(uint64_t boot_ns, const std::function<bool()>& done) {
  const auto over = [&] { return done() || intake_.closed; };
  for (int64_t left; !over() && (left = boot_ns - BootNs()) > 0;) {
    if (!intake_.work.WaitUntil([&] { return intake_.has_work || over(); }, left)) return;
    const Busy busy(*this);
    Pass();
  }
}

void Session::Pass() {
  intake_.has_work = false;
  collector_.TakeEvents();
}

void Session::Write(uint32_t ticket, bool last) {
  const Busy busy(*this);
  Pass();
  collector_.TakeSamples();
  state_.Clear();
  const auto cause = ending_.cause();
  collector_.DescribeOpenCalls(state_, last && cause && cause->how == std::string_view("exit"));
  collector_.RefreshModules();
  if (last) journal_.StopSparingDisk();
  FinishFrame(true);
  const int64_t now_ns = collector_.now_ns();
  NoteState(state_, now_ns);
  if (journal_.DiskKeepsUp()) {
    JsonObject info;
    TakeNewInfo(info);
    if (!info.empty()) journal_.AddInfo(info, now_ns);
    journal_.AddState(state_, IsInfoDue(now_ns, ticket) ? ChangingInfo() : JsonObject(), now_ns);
  }
  WriteEnding();
  // The last one is for a disk that proves full only now.
  if (last || writer_.needs_snapshots()) WriteSnapshot();
  if (last) writer_.HintAtClose();
  writer_.Mark(ticket);
}

void Session::FinishFrame(bool ends_write) {
  Announce();
  Frame& frame = collector_.FinishFrame();
  watcher_.NoteGpusUsed(frame);
  const int64_t now_ns = collector_.now_ns();
  NoteProgress(frame, now_ns);
  stretches_.Add(frame, now_ns);
  if (ends_write) stretches_.Close(state_, now_ns, PausedNs(now_ns), frame);
  journal_.AddEvents(frame, now_ns);
}

void Session::Announce() {
  const bool first = !announced_;
  const int version = IdentityVersion();
  if (std::exchange(announced_, version) == version) return;
  const Identity identity = CurrentIdentity();
  journal_.Introduce(Introduction(identity), identity.TraceCount(), first ? 0 : collector_.now_ns());
  writer_.Place(identity);
}

JsonObject Session::Introduction(const Identity& identity) const {
  JsonObject info, origin;
  origin.Add("boot_ns", std::to_string(origin_boot_ns_)).Add("real_ns", std::to_string(origin_real_ns_));
  info.Add("format", kFormatVersion).Add("release", kRelease).Add("source", "rocprof-hpc");
  info.Add("recordsEnding", true).Add("coversWholeRun", true);
  identity.AddTo(info);
  return info.Add("origin", origin).Add("clock_source", ClockSourceName());
}

// Every info frame is parsed by the merge, so a process that is going about its business writes few.
bool Session::IsInfoDue(int64_t now_ns, uint32_t ticket) {
  const std::string threads = watcher_.threads();
  const bool stands_still = collector_.events() - std::exchange(told_.events, collector_.events()) <= kStillEvents;
  const bool due = journal_.overwrites_state() || ticket != told_.ticket || now_ns - told_.at_ns >= kInfoPeriodNs ||
                   (stands_still && threads != told_.threads);
  if (due) told_ = {now_ns, ticket, collector_.events(), threads};
  return due;
}

JsonObject Session::ChangingInfo() {
  JsonObject info;
  info.Add("overhead_ns",
           EstimateOverheadNs({start_cost_ns_, collector_.events(), collector_.untimed_calls(), intake_.waited_ns}));
  info.Add("recorder_cpu_ns", OwnThreadsCpuNs());
  if (const int64_t paused = PausedNs(collector_.now_ns())) info.Add("paused_ns", paused);
  if (const uint64_t lost = intake_.lost_events + journal_.unsummed_rows()) info.Add("lost_events", lost);
  if (const std::string threads = watcher_.threads(); !threads.empty()) info.Add("threads", RawJson{threads});
  return info;
}

// Empty while the process is not ending.
JsonObject Session::EndingInfo() const {
  JsonObject ending;
  if (const auto cause = ending_.cause()) {
    ending.AddUnlessEmpty("how", cause->how).Add("at_ns", cause->boot_ns - origin_boot_ns_);
    if (cause->status >= 0) ending.Add("status", cause->status);
    ending.AddUnlessEmpty("call", CallInProgress(state_, cause->thread));
  }
  return ending;
}

void Session::WriteEnding() {
  JsonObject ending = EndingInfo();
  if (!std::exchange(ending_written_, !ending.empty()) && ending.empty()) return;
  const std::string json = ending.empty() ? "null" : ending.Add("event_frames", journal_.event_frames()).json();
  journal_.AddEnding(Introduction(CurrentIdentity()).Add("ending", RawJson{json}), collector_.now_ns());
}

void Session::WriteSnapshot() {
  const JsonObject ending = EndingInfo();
  const JsonObject info = ChangingInfo().Add("ending", RawJson{ending.empty() ? "null" : ending.json()});
  journal_.AddSnapshot(Introduction(CurrentIdentity()), info, state_, collector_.now_ns());
}

}  // namespace rhpc
