// Each change travels through the ring of the thread that makes it, so the collector learns of it in order.
#include "recorder/pauses.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <new>
#include <vector>

#include "recorder/bell.h"
#include "recorder/info.h"
#include "recorder/keep_errno.h"
#include "recorder/lifecycle.h"
#include "recorder/own_threads.h"
#include "recorder/periods.h"
#include "recorder/sink.h"
#include "recorder/thread_log.h"

namespace rhpc {
namespace {

constexpr size_t kMostPauses = 4096;

struct Pause {
  Ticks from, until;
};

std::deque<Pause>& History() {
  static std::deque<Pause> history;
  return history;
}

// Of the pauses that are over, and since when the present one lasts.
int64_t past_pauses_ns = 0, paused_since_ns = 0;

struct ChangeEvent {
  Ticks start, end;
  uint64_t paused;

  void Record(Sink& sink, std::string_view) const { Apply(sink.FromTicks(start)); }
  void Apply(int64_t at_ns) const {
    std::deque<Pause>& history = History();
    if (static_cast<bool>(paused) == (pauses::resumed_at == UINT64_MAX)) return;
    if (paused) {
      history.push_back({start, 0});
      paused_since_ns = at_ns;
    } else {
      past_pauses_ns += at_ns - paused_since_ns;
    }
    history.back().until = pauses::resumed_at = paused ? UINT64_MAX : start;
    if (history.size() > kMostPauses) history.pop_front();
  }
};

class Switch {
 public:
  Switch() : paused_by_app_(IsOn("ROCPROF_SELECTED_REGIONS")) {
    const std::string_view text = Setting("ROCPROF_COLLECTION_PERIOD");
    if (const auto periods = Periods::Parse(text)) {
      periods_ = *periods;
    } else {
      Notice("periods", "ROCPROF_COLLECTION_PERIOD=" + std::string(text) +
                            " is not DELAY:DURATION:REPEAT in nanoseconds, so the whole run is recorded");
    }
    paused_ = paused_by_app_ || !periods_.At(NsSinceLoad()).open;
  }

  bool paused() const { return paused_; }

  void SetByApp(bool paused) {
    const std::lock_guard guard(lock_);
    paused_by_app_ = paused;
    Update();
  }

  void AddHook(void (*hook)(bool, void*), void* data) {
    const std::lock_guard guard(lock_);
    hooks_.push_back({hook, data});
    FollowPeriods();
  }

  void Start() {
    const std::lock_guard guard(lock_);
    FollowPeriods();
    ChangeEvent{1, 1, paused_}.Apply(0);
    past_pauses_ns = paused_since_ns = 0;
  }

  void ResetInChild() {
    new (&lock_) std::recursive_mutex;
    new (&hooks_) std::vector<Hook>;
    following_ = false;
  }

 private:
  struct Hook {
    void (*call)(bool, void*);
    void* data;
  };

  static uint64_t NsSinceLoad() { return BootNs() - Loaded().boot_ns; }

  Periods::Phase Update() {
    const Periods::Phase phase = periods_.At(NsSinceLoad());
    const bool paused = paused_by_app_ || !phase.open;
    if (paused_.exchange(paused) == paused) return phase;
    if (ThreadLog* log = IsRecording() ? ThreadLog::Current() : nullptr) {
      const Ticks now = Now();
      log->Post(ChangeEvent{now, now, paused});
    }
    for (const Hook& hook : hooks_) hook.call(paused, hook.data);
    return phase;
  }

  void FollowPeriods() {
    if (following_ || Update().until_ns == Periods::kForEver) return;
    following_ = true;
    StartOwnThread(Posts::kEvents, Runs::kGpuRuntime, [this] {
      for (uint64_t next = 0; next != Periods::kForEver && !HasEnded();) {
        Sleep(std::min<int64_t>(next - NsSinceLoad(), kSecond));
        const std::lock_guard guard(lock_);
        next = Update().until_ns;
      }
    });
  }

  std::recursive_mutex lock_;
  Periods periods_;
  bool paused_by_app_;
  bool following_ = false;
  std::atomic<bool> paused_;
  std::vector<Hook> hooks_;
};

Switch& TheSwitch() {
  static Switch the_switch;
  return the_switch;
}

}  // namespace

Ticks pauses::resumed_at = 0;

bool pauses::LookUp(Ticks ticks) {
  const std::deque<Pause>& history = History();
  const auto pause = std::upper_bound(history.begin(), history.end(), ticks,
                                      [](Ticks wanted, const Pause& each) { return wanted < each.until; });
  return pause != history.end() && ticks >= pause->from;
}

int64_t PausedNs(int64_t now_ns) {
  return past_pauses_ns + (pauses::resumed_at == UINT64_MAX ? now_ns - paused_since_ns : 0);
}

void SetPaused(bool paused) {
  const KeepErrno keep_errno;
  TheSwitch().SetByApp(paused);
}

bool IsPaused() { return TheSwitch().paused(); }

void AddPauseHook(void (*hook)(bool, void*), void* data) {
  Guarded([&] { TheSwitch().AddHook(hook, data); });
}

void StartPauses() { TheSwitch().Start(); }

void ResetPausesInChild() { TheSwitch().ResetInChild(); }

}  // namespace rhpc
