#include "recorder/flush_hooks.h"

#include <stdlib.h>

#include <atomic>

#include "recorder/bell.h"
#include "recorder/intake.h"
#include "recorder/lifecycle.h"
#include "recorder/own_threads.h"

namespace rhpc {
namespace {

struct Hook {
  void (*call)(void*);
  void* data;
  Hook* next;
};

std::atomic<Hook*> hooks{nullptr};
std::atomic<uint32_t> rounds_asked{0}, rounds_run{0};
std::atomic<bool> has_thread{false}, exiting{false};
Bell bell;

bool HasRun(uint32_t round) { return static_cast<int32_t>(rounds_run - round) >= 0; }

void RunRounds() {
  while (!HasEnded()) {
    if (!bell.WaitUntil([] { return !HasRun(rounds_asked); }, kSecond)) continue;
    const uint32_t round = rounds_asked;
    for (const Hook* hook = hooks; hook && !exiting; hook = hook->next) hook->call(hook->data);
    rounds_run = round;
    bell.Ring();
    if (Intake* intake = OpenIntake()) intake->WakeCollector();
  }
}

bool AwaitRound() {
  const uint32_t round = StartFlushHooks();
  return bell.WaitUntil([&] { return FlushHooksHaveRun(round) || HasEnded(); }, kSecond);
}

// The runtimes that the hooks call are about to be torn down. The second round is empty: it waits out one under way.
void RunLastRound(int, void*) {
  if (exiting) return;
  const bool answered = AwaitRound();
  exiting = true;
  if (answered) AwaitRound();
}

}  // namespace

void AddFlushHook(void (*call)(void*), void* data) {
  Guarded([&] {
    auto* hook = new Hook{call, data, hooks};
    while (!hooks.compare_exchange_weak(hook->next, hook)) continue;
    on_exit(RunLastRound, nullptr);
  });
}

uint32_t StartFlushHooks() {
  if (hooks && IsRecording() && !has_thread.exchange(true))
    Guarded([] { StartOwnThread(Posts::kEvents, Runs::kGpuRuntime, RunRounds); });
  const uint32_t round = ++rounds_asked;
  bell.Ring();
  return round;
}

bool FlushHooksHaveRun(uint32_t round) { return !has_thread || HasRun(round); }

void ForgetFlushHooksInChild() {
  hooks = nullptr;
  has_thread = false;
}

}  // namespace rhpc
