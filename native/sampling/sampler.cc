// The thread that looks at each of the app's, once a period.
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>
#include <map>
#include <system_error>
#include <utility>

#include "process/tasks.h"
#include "process/text.h"
#include "recorder/bell.h"
#include "recorder/info.h"
#include "recorder/lifecycle.h"
#include "recorder/own_threads.h"
#include "recorder/pauses.h"
#include "recorder/sampling.h"
#include "sampling/sampled_thread.h"

namespace rhpc {
namespace {

constexpr char kRateVariable[] = "ROCPROF_HPC_STACK_RATE", kTasksFolder[] = "/proc/self/task";
constexpr uint64_t kHighestRate = 1000;
constexpr size_t kMostThreads = 256;

// A thread that has slept for long is looked at less often.
constexpr int64_t kIdlePeriods = 8;

// Waking this thread costs more than several samples do, so they gather in the rings while nothing else changes.
constexpr int64_t kSteadyPeriods = PerfRing::kSamples - 1;

constexpr int64_t kLongestPollNs = 20 * kMillisecond;

// If the collector takes none for minutes, the oldest are dropped.
constexpr size_t kMostHeldRows = 32 << 10;

uint64_t Rate() {
  const auto rate = ParseNumber(Setting(kRateVariable));
  if (rate && *rate <= kHighestRate) return *rate;
  Notice("stack rate", std::string(kRateVariable).append("=").append(Setting(kRateVariable)) +
                           " is not a number from 0 to 1000, so the default applies");
  return *ParseNumber(DefaultSetting(kRateVariable));
}

std::string ExplainRefusal(int error) {
  if (error == ENOMEM) return "too many threads run at once for kernel.perf_event_mlock_kb, or over 128";
  const std::string level = ReadLine("/proc/sys/kernel/perf_event_paranoid");
  if (ParseNumber(level) > 2u) return "kernel.perf_event_paranoid is " + level + ", and 2 or less is needed";
  return "perf_event_open: " + std::generic_category().message(error);
}

// On the sampler's thread. Returns what the system forbids, if anything.
std::string Prepare() {
  // Descriptors among the app's could be closed, and their numbers used again.
  if (!LeaveDescriptorTable()) return "this system forbids close_range and unshare";
  char byte = 0;
  return ReadMemory(reinterpret_cast<uintptr_t>(&byte), &byte, 1) ? "" : "this system forbids process_vm_readv";
}

class Sampler {
 public:
  // The calling thread's time counts from here, however late ours starts.
  explicit Sampler(uint64_t rate) : period_ns_(kSecond / rate), began_ns_(BootNs()) {
    threads_.try_emplace(ThreadId(), ThreadId(), period_ns_, began_ns_);
  }

  void Run() {
    const std::string refusal = Prepare();
    Describe(refusal);
    AskForShortTurns();
    if (refusal.empty()) Guarded([this] { Sample(); });
    const std::lock_guard guard(lock_);
    threads_.clear();
    ended_ = true;
    bell_.Ring();
  }

  void Finish(int64_t most_ns) {
    finishing_ = true;
    bell_.Ring();
    bell_.WaitUntil([this] { return ended_.load(); }, most_ns);
  }

  void AddSamples(Sink& sink) {
    std::unique_lock guard(lock_);
    std::vector<StackSampleRow> rows = std::exchange(rows_, {});
    guard.unlock();
    std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) { return a.thread < b.thread; });
    for (size_t index = 0; index < rows.size(); index++) {
      StackSampleRow row = rows[index];
      for (; index + 1 < rows.size() && GoesOn(row, rows[index + 1]); index++) row.end = rows[index + 1].end;
      Add(sink, row);
    }
  }

  void AddLatest(Sink& sink) {
    const std::lock_guard guard(lock_);
    for (const StackSampleRow& row : latest_) Add(sink, row);
  }

 private:
  static bool GoesOn(const StackSampleRow& row, const StackSampleRow& next) {
    return next.thread == row.thread && next.start == row.end && next.stack == row.stack && next.offset == row.offset &&
           next.flags == row.flags;
  }

  static void Add(Sink& sink, StackSampleRow row) {
    row.duration = row.end - row.start;
    row.start = sink.FromBootNs(row.start);
    row.end = sink.FromBootNs(row.end);
    sink.frame().Add(row);
  }

  void Describe(const std::string& refusal) const {
    SetInfo("sampling", JsonObject().Add("period_ns", period_ns_).AddUnlessEmpty("refused", refusal).json());
  }

  int64_t NowOnGrid() const {
    return began_ns_ + (static_cast<int64_t>(BootNs()) - began_ns_) / period_ns_ * period_ns_;
  }

  void Sample() {
    const Descriptor tasks(kTasksFolder, O_RDONLY | O_DIRECTORY);
    int64_t now_ns = NowOnGrid();
    for (int64_t idle_due_ns = 0; tasks;) {
      // A folder has a link for each folder in it.
      if (const auto links = StatusOf(tasks).st_nlink; links != links_ && FindThreads(now_ns)) links_ = links;
      const bool idle_too = now_ns >= idle_due_ns;
      if (idle_too) idle_due_ns = now_ns + kIdlePeriods * period_ns_;
      LookAtThreads(now_ns, idle_too);
      const int64_t next_ns = now_ns + (IsSteady(now_ns) ? kSteadyPeriods : 1) * period_ns_;
      const auto due_ns = [&] { return next_ns - static_cast<int64_t>(BootNs()); };
      if (taker_.reads_python()) DrainRingsUntil(next_ns);
      const bool last = bell_.WaitUntil([this] { return finishing_ || HasEnded(); }, due_ns());
      now_ns = NowOnGrid();
      if (last) break;
    }
    LookAtThreads(now_ns, /*idle_too=*/true);
    for (auto& [id, thread] : threads_) thread.Settle(now_ns);
    HandOver(now_ns);
  }

  bool IsSteady(int64_t now_ns) const {
    const auto is_steady = [now_ns](const auto& entry) { return entry.second.IsSteady(now_ns); };
    return !threads_.empty() && !IsPaused() && std::all_of(threads_.begin(), threads_.end(), is_steady);
  }

  // Takes each sample as it comes. The bell cannot be polled, so no wait is long.
  void DrainRingsUntil(int64_t end_ns) {
    std::vector<pollfd> rings;
    std::vector<SampledThread*> owners;
    for (auto& [id, thread] : threads_) {
      if (!thread.ring()) continue;
      rings.push_back({thread.ring()->descriptor().number(), POLLIN, 0});
      owners.push_back(&thread);
    }
    for (int64_t left_ns; !rings.empty() && !finishing_ && (left_ns = end_ns - BootNs()) > 0;) {
      timespec timeout{0, std::min(left_ns, kLongestPollNs)};
      if (syscall(SYS_ppoll, rings.data(), rings.size(), &timeout, nullptr, 0) < 0) return;
      for (size_t index = 0; index < rings.size(); index++) {
        if (rings[index].revents) owners[index]->DrainRing(taker_);
        if (rings[index].revents & ~POLLIN) rings[index].fd = -1;
      }
    }
  }

  // False while one of ours cannot be told from the app's yet.
  bool FindThreads(int64_t now_ns) {
    const std::vector<int> all = ListNumbered(kTasksFolder), own = OwnThreads();
    if (static_cast<int>(own.size()) != OwnThreadCount()) return false;
    for (const int id : all) {
      if (threads_.size() == kMostThreads || std::count(own.begin(), own.end(), id)) continue;
      threads_.try_emplace(id, id, period_ns_, now_ns);
    }
    return true;
  }

  void LookAtThreads(int64_t now_ns, bool idle_too) {
    for (auto entry = threads_.begin(); entry != threads_.end();) {
      SampledThread& thread = entry->second;
      if ((!idle_too && thread.IsIdle(now_ns)) || thread.Look(taker_, now_ns)) {
        if (thread.refusal() && !std::exchange(refused_, true)) Describe(ExplainRefusal(thread.refusal()));
        ++entry;
        continue;
      }
      thread.Settle(now_ns);
      thread.MoveRowsTo(new_rows_);
      entry = threads_.erase(entry);
      links_ = 0;
    }
    HandOver(now_ns);
  }

  void HandOver(int64_t now_ns) {
    for (auto& [id, thread] : threads_) thread.MoveRowsTo(new_rows_);
    const bool paused = IsPaused();
    const std::lock_guard guard(lock_);
    if (rows_.size() > kMostHeldRows) rows_.clear();
    if (!paused) rows_.insert(rows_.end(), new_rows_.begin(), new_rows_.end());
    new_rows_.clear();
    latest_.clear();
    for (const auto& [id, thread] : threads_) {
      if (const auto row = thread.Latest(now_ns)) latest_.push_back(*row);
    }
  }

  const int64_t period_ns_, began_ns_;
  Bell bell_;
  std::atomic<bool> finishing_{false}, ended_{false};
  std::mutex lock_;
  std::vector<StackSampleRow> rows_, latest_;

  // The thread's own.
  StackTaker taker_;
  std::map<int, SampledThread> threads_;
  std::vector<StackSampleRow> new_rows_;
  nlink_t links_ = 0;
  bool refused_ = false;
};

// Of the present session.
std::atomic<Sampler*> sampler{nullptr};

}  // namespace

void StartSampling() {
  sampler = nullptr;
  const uint64_t rate = Rate();
  if (rate == 0) return;
  auto* started = new Sampler(rate);
  StartOwnThread(Posts::kNothing, Runs::kOwnCode, [started] { started->Run(); });
  sampler = started;
}

void FinishSampling(int64_t most_ns) {
  if (Sampler* running = sampler) running->Finish(most_ns);
}

void AddSamples(Sink& sink) {
  if (Sampler* running = sampler) running->AddSamples(sink);
}

void AddLatestStacks(Sink& sink) {
  if (Sampler* running = sampler) running->AddLatest(sink);
}

}  // namespace rhpc
