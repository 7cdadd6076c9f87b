#include "sampling/sampled_thread.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <system_error>
#include <utility>

#include "process/tasks.h"
#include "process/text.h"
#include "recorder/bell.h"

namespace rhpc {
namespace {

constexpr int64_t kSteadyAfterNs = kSecond / 2, kIdleAfterNs = kSecond;
constexpr int64_t kRingKeptNs = 10 * kSecond, kRingRetryNs = 5 * kSecond;

// A debt that no sample has come for in this many periods goes elsewhere.
constexpr int64_t kMostPeriodsOwed = 4;

// Waking the sampler takes about a third of this.
constexpr int64_t kOneMomentNs = 300'000;

std::optional<uintptr_t> ParseHexadecimal(std::string_view text) {
  uintptr_t number;
  if (!StartsWith(text, "0x") || std::from_chars(&text[2], text.end(), number, 16).ec != std::errc())
    return std::nullopt;
  return number;
}

StackSampleRow RowOf(int thread, const Whereabouts& place, int64_t start, int64_t end) {
  return {start, end, thread, end - start, place.stack, place.offset, place.flags};
}

}  // namespace

SampledThread::SampledThread(int id, int64_t period_ns, int64_t now_ns)
    : id_(id),
      is_main_(id == getpid()),
      period_ns_(period_ns),
      looked_at_ns_(now_ns),
      ran_at_ns_(now_ns),
      changed_at_ns_(now_ns),
      cpu_ns_(CpuNs().value_or(0)),
      paid_until_ns_(now_ns) {
  // It may go into the kernel before any sample has shown where its stack is.
  if (id == ThreadId()) search_.NoteStackPointer(Registers::Here().sp());
}

std::string_view SampledThread::Read(Descriptor& file, const char* name, char (&buffer)[256]) {
  if (!file) file = Descriptor(ThreadFolder(id_) + name, O_RDONLY);
  return Trim(
      {buffer, static_cast<size_t>(std::max(0L, syscall(SYS_pread64, file.number(), buffer, sizeof buffer, 0)))});
}

bool SampledThread::IsIdle(int64_t now_ns) const { return is_blocked_ && now_ns - ran_at_ns_ > kIdleAfterNs; }

bool SampledThread::IsSteady(int64_t now_ns) const { return now_ns - changed_at_ns_ > kSteadyAfterNs; }

void SampledThread::DrainRing(StackTaker& taker) {
  if (!ring_ || ring_->IsEmpty()) return;
  const int64_t python_read_ns = taker.ReadPython(id_) ? PerfRing::ClockNs() : 0;
  const bool lost = ring_->Drain([&](const Registers& registers, std::string_view copy, int64_t clock_ns) {
    const bool is_late = python_read_ns - clock_ns > kOneMomentNs;
    unseen_cpu_ns_ -= period_ns_;
    // Its Python frames would be those of the place where it has gone to sleep since.
    if (is_late && !IsRunning()) return void(lost_samples_ = true);
    taker.Take(registers, copy, is_late);
    samples_.emplace_back(taker.Keep(), taker.io_call());
    search_.NoteStackPointer(registers.sp());
  });
  lost_samples_ |= lost;
  if (lost) unseen_cpu_ns_ = INT64_MIN / 2;
}

bool SampledThread::IsRunning() {
  char buffer[256];
  const std::string_view call = Read(call_file_, "/syscall", buffer);
  return call.empty() ? ReadTaskStatus(ThreadFolder(id_)).state == 'R' : call == "running";
}

bool SampledThread::Look(StackTaker& taker, int64_t now_ns) {
  if (!files_ && is_main_) files_.emplace(id_);
  if (files_) files_->Update(now_ns, /*is_last=*/false);
  DrainRing(taker);
  const auto cpu_ns = CpuNs();
  const int64_t wall_ns = now_ns - std::exchange(looked_at_ns_, now_ns);
  if (!cpu_ns || *cpu_ns < cpu_ns_) {
    PayRunning(taker, now_ns);
    return false;
  }
  const int64_t used_ns = *cpu_ns - std::exchange(cpu_ns_, *cpu_ns);
  if (used_ns == 0 && is_blocked_) {
    blocked_debt_ns_ += wall_ns;
    Pay(blocked_debt_ns_, INT64_MAX, last_blocked_, now_ns);
    if (now_ns - ran_at_ns_ > kRingKeptNs) ring_.reset(), schedule_file_ = {}, call_file_ = {};
    return true;
  }
  ran_at_ns_ = now_ns;
  AddDebts(wall_ns, used_ns);
  if (is_blocked_) Pay(blocked_debt_ns_, INT64_MAX, last_blocked_, now_ns);
  const bool was_busy = used_ns >= wall_ns - wall_ns / 16;
  const auto blocked_in = [this] { return is_blocked_ ? last_blocked_.stack + 1 : 0; };
  const uint32_t blocked_before = blocked_in();
  is_blocked_ = !was_busy && LookIfBlocked(taker);
  if (!is_blocked_ && std::abs(blocked_debt_ns_ - checked_debt_ns_) > period_ns_ / 2) CheckBlockedDebt();
  const bool sleeps_unseen = !is_blocked_ && blocked_debt_ns_ > period_ns_;
  if (blocked_in() != blocked_before || sleeps_unseen || (!ring_ && !is_blocked_)) changed_at_ns_ = now_ns;
  if (files_ && ring_) PayFiles(taker, used_ns, now_ns);
  if (!ring_ && (!is_blocked_ || unsampled_cpu_ns_ > period_ns_ / 4)) OpenRing(now_ns);
  PayRunning(taker, now_ns);
  if (is_blocked_) {
    Pay(blocked_debt_ns_, INT64_MAX, last_blocked_, now_ns);
    NoteLatest(last_blocked_, now_ns);
  }
  // Without a ring, time that a hypervisor or an interrupt took is in no counter.
  const int64_t unexplained_ns = std::max<int64_t>(0, blocked_debt_ns_ - kMostPeriodsOwed * period_ns_);
  blocked_debt_ns_ -= unexplained_ns;
  running_debt_ns_ += unexplained_ns;
  return true;
}

// A wait for a core is counted only when it ends, so the blocked debt can rise for a while and then fall.
void SampledThread::AddDebts(int64_t wall_ns, int64_t cpu_ns) {
  int64_t waited_ns = wall_ns - cpu_ns;
  if (!run_queue_ns_ || waited_ns > wall_ns / 16) {
    char buffer[256];
    const auto fields = Split(Read(schedule_file_, "/schedstat", buffer), ' ');
    const int64_t total_ns = fields.size() > 1 ? ParseNumber(fields[1]).value_or(0) : 0;
    waited_ns = total_ns - run_queue_ns_.value_or(total_ns);
    run_queue_ns_ = total_ns;
    if (waited_ns > 0) waited_ns -= std::exchange(early_wait_ns_, 0);
    waited_ns += NewlyStolenNs();
  } else if (*run_queue_ns_) {
    *run_queue_ns_ += waited_ns;
  }
  // What was taken for such a wait, or was paid out as blocked, stays so.
  waited_ns = std::clamp(waited_ns, int64_t{0},
                         std::max<int64_t>(0, blocked_debt_ns_ + wall_ns - cpu_ns + kMostPeriodsOwed * period_ns_));
  running_debt_ns_ += cpu_ns + waited_ns;
  blocked_debt_ns_ += wall_ns - cpu_ns - waited_ns;
  unsampled_cpu_ns_ += cpu_ns;
}

// Time in which it held a core that ran something else. Only a ring shows that.
int64_t SampledThread::NewlyStolenNs() {
  const auto on_core_ns = ring_ ? ring_->OnCoreNs() : std::nullopt, cpu_ns = ring_ ? CpuNs() : std::nullopt;
  if (!on_core_ns || !cpu_ns) return 0;
  const int64_t lead_ns = *on_core_ns - *cpu_ns;
  return lead_ns - std::exchange(ring_lead_ns_, lead_ns);
}

// What the debt has grown by without a sleep is a wait for a core that goes on, or a hypervisor's time.
void SampledThread::CheckBlockedDebt() {
  const auto sleeps = ParseNumber(FieldOf(ReadFile(ThreadFolder(id_) + "/status"), "voluntary_ctxt_switches"));
  if (std::exchange(sleeps_, sleeps) == sleeps) {
    const int64_t awake_ns = std::max<int64_t>(0, blocked_debt_ns_ - checked_debt_ns_);
    early_wait_ns_ += awake_ns;
    running_debt_ns_ += awake_ns;
    blocked_debt_ns_ -= awake_ns;
  }
  checked_debt_ns_ = blocked_debt_ns_;
}

// The file says `running`, or ends in the stack pointer and the program counter.
bool SampledThread::LookIfBlocked(StackTaker& taker) {
  char buffer[256];
  const auto cpu_before_ns = CpuNs();
  const auto fields = Split(Read(call_file_, "/syscall", buffer), ' ');
  if (fields.size() == 1) return false;
  if (fields.empty() && ReadTaskStatus(ThreadFolder(id_)).state == 'R') return false;
  Registers registers;
  if (fields.size() > 1) {
    registers.pc = ParseHexadecimal(fields.back()).value_or(0);
    registers.Set(Registers::kStackPointer, ParseHexadecimal(fields.end()[-2]).value_or(0));
  }
  // A system call has its number and six arguments before those.
  const auto access = files_ && fields.size() == 9 ? files_->AccessIn(ParseNumber(fields[0]).value_or(-1),
                                                                      ParseHexadecimal(fields[1]).value_or(0),
                                                                      ParseHexadecimal(fields[2]).value_or(0))
                                                   : std::nullopt;
  taker.ReadPython(id_);
  registers.pc ? taker.Take(registers, {}) : taker.TakeUnseen();
  // If it woke in the meantime, the stack may be torn.
  if (CpuNs() != cpu_before_ns) return false;
  last_blocked_ = taker.Keep(SampleFlag::kBlocked | (access ? SampleFlag::kIo : 0));
  if (access) {
    blocked_access_ = *access;
    last_on_files_ = last_blocked_;
    last_on_files_.flags &= ~SampleFlag::kBlocked;
  }
  if (registers.pc) search_.NoteStackPointer(registers.sp());
  return true;
}

void SampledThread::OpenRing(int64_t now_ns) {
  if (now_ns < ring_due_ns_) return;
  try {
    ring_ = std::make_unique<PerfRing>(id_, period_ns_);
    // A machine's first can take long to open. The time until then goes to its first samples.
    const int64_t cpu_ns = CpuNs().value_or(cpu_ns_);
    unsampled_cpu_ns_ = cpu_ns_ - cpu_ns;
    ring_lead_ns_ = ring_->OnCoreNs().value_or(0) - cpu_ns;
  } catch (const std::system_error& error) {
    const int code = error.code().value();
    if (code != ESRCH) refusal_ = code;
    ring_due_ns_ = code == ENOMEM || code == EMFILE ? now_ns + kRingRetryNs : INT64_MAX;
  }
}

// Takes the running time that went to files out of what PayRunning deals with. Most of it is in the kernel, where
// samples may be dropped. They come once in each period of CPU time, so those that are missing tell how much that was.
void SampledThread::PayFiles(StackTaker& taker, int64_t used_ns, int64_t now_ns) {
  unseen_cpu_ns_ = std::max(unseen_cpu_ns_ + used_ns, -period_ns_);
  if (ring_->sees_kernel_time()) unseen_cpu_ns_ = 0;
  const int64_t missing_ns = std::max<int64_t>(0, unseen_cpu_ns_) / period_ns_ * period_ns_;
  unseen_cpu_ns_ -= missing_ns;
  int64_t kernel_ns = missing_ns;
  IoCall seen = IoCall::kNone;
  for (const auto& [place, call] : samples_) {
    if (call != IoCall::kNone) kernel_ns += period_ns_, seen = std::max(seen, call);
  }
  if (kernel_ns == 0) return;
  const int64_t claimed_ns = files_->Claim(kernel_ns, seen, now_ns, [&] {
    if (missing_ns == 0 || is_blocked_) return IoCall::kNone;
    taker.ReadPython(id_);
    if (!taker.TakeInIoCall(search_)) return IoCall::kNone;
    last_on_files_ = taker.Keep();
    return taker.io_call();
  });
  if (claimed_ns == 0) return;
  for (auto& [place, call] : samples_) {
    if (call == IoCall::kNone) continue;
    last_on_files_ = place;
    place.flags |= SampleFlag::kIo;
  }
  const int64_t paid_ns = std::min(claimed_ns, missing_ns);
  if (paid_ns == 0) return;
  Whereabouts place = last_on_files_;
  if (!place.stack && taker.ReadPython(id_) && IsRunning()) taker.TakeUnseen(), place = taker.Keep();
  place.flags |= SampleFlag::kIo;
  // Its share of the wait for a core goes with it.
  const double share = 1.0 * paid_ns / std::max(paid_ns, unsampled_cpu_ns_);
  Pay(running_debt_ns_, std::max<int64_t>(paid_ns, share * running_debt_ns_), place, now_ns);
  unsampled_cpu_ns_ = std::max<int64_t>(0, unsampled_cpu_ns_ - paid_ns);
  if (samples_.empty()) NoteLatest(last_running_ = place, now_ns);
}

void SampledThread::PayRunning(StackTaker& taker, int64_t now_ns) {
  const int64_t taken = samples_.size(), due = unsampled_cpu_ns_ / period_ns_;
  // Python's frames can be had without a ring, once a look finds the thread running.
  const bool is_overdue = due > (ring_ || (is_blocked_ && taker.reads_python()) ? kMostPeriodsOwed : 0);
  if (taken == 0 && !is_overdue) return;
  // The samples that are missing fell in the kernel.
  if (taken == 0 || (due > taken + 2 && !lost_samples_ && !ring_->sees_kernel_time())) {
    taker.ReadPython(id_) && IsRunning() ? taker.TakeUnseen() : taker.TakeNothing();
    const Whereabouts unseen = taker.Keep();
    Pay(running_debt_ns_, running_debt_ns_ / due * (due - taken), unseen, now_ns);
    if (unseen.stack || !latest_ || latest_->flags & SampleFlag::kBlocked) NoteLatest(unseen, now_ns);
    last_running_ = unseen;
  }
  for (int64_t left = taken; left > 0; left--) {
    last_running_ = samples_[taken - left].first;
    Pay(running_debt_ns_, running_debt_ns_ / left, last_running_, now_ns);
    NoteLatest(last_running_, now_ns);
  }
  samples_.clear();
  unsampled_cpu_ns_ = 0;
  lost_samples_ = false;
}

// In whole periods, so that each row starts where the last ended and costs few bits.
void SampledThread::Pay(int64_t& debt_ns, int64_t most_ns, const Whereabouts& place, int64_t now_ns) {
  const int64_t periods =
      std::min((std::min(debt_ns, most_ns) + period_ns_ / 2) / period_ns_, (now_ns - paid_until_ns_) / period_ns_);
  if (periods <= 0) return;
  debt_ns -= periods * period_ns_;
  if (place.flags & SampleFlag::kIo) {
    const bool is_blocked = place.flags & SampleFlag::kBlocked;
    files_->Book(is_blocked ? blocked_access_ : files_->running(), periods * period_ns_, is_blocked,
                 place.flags & SampleFlag::kInCall);
  }
  const int64_t start = std::exchange(paid_until_ns_, paid_until_ns_ + periods * period_ns_);
  StackSampleRow row = RowOf(id_, place, start, paid_until_ns_);
  if (!rows_.empty() && rows_.back().stack == row.stack && rows_.back().offset == row.offset &&
      rows_.back().flags == row.flags) {
    rows_.back() = RowOf(id_, place, rows_.back().start, row.end);
  } else {
    rows_.push_back(row);
  }
}

void SampledThread::Settle(int64_t now_ns) {
  Pay(running_debt_ns_, INT64_MAX, last_running_, now_ns);
  Pay(blocked_debt_ns_, INT64_MAX, last_blocked_.stack ? last_blocked_ : last_running_, now_ns);
  if (files_) files_->Update(now_ns, /*is_last=*/true);
}

void SampledThread::NoteLatest(const Whereabouts& place, int64_t now_ns) {
  if (!latest_ || latest_->stack != place.stack || latest_->flags != place.flags) latest_since_ns_ = now_ns;
  latest_ = place;
}

void SampledThread::MoveRowsTo(std::vector<StackSampleRow>& rows) {
  rows.insert(rows.end(), rows_.begin(), rows_.end());
  rows_.clear();
}

std::optional<StackSampleRow> SampledThread::Latest(int64_t now_ns) const {
  if (!latest_) return std::nullopt;
  return RowOf(id_, *latest_, latest_since_ns_, std::max(latest_since_ns_, now_ns));
}

}  // namespace rhpc
