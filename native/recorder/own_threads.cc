#include "recorder/own_threads.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include <atomic>
#include <memory>
#include <system_error>

#include "base/allocation.h"
#include "process/tasks.h"
#include "recorder/bell.h"
#include "recorder/lifecycle.h"
#include "recorder/thread_stack.h"

// ThreadSanitizer's, in an app that is built with it.
extern "C" [[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" [[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);

namespace rhpc {
namespace {

// An app's ThreadSanitizer sees our calls of memcpy but not our atomics, and would fail the app for races that are
// none.
void HideFromAppsSanitizer([[maybe_unused]] void (*annotate)(const char*, int)) {
#ifndef __SANITIZE_THREAD__
  if (annotate) annotate(__FILE__, __LINE__);
#endif
}

// A new thread inherits the app's traps and rounding.
void ResetFloatingPoint() {
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(0x1f80);
  asm volatile("fninit");
#elif defined(__aarch64__)
  asm volatile("msr fpcr, xzr");
#endif
}

struct Entry {
  std::atomic<int> thread{0};
  std::atomic<clockid_t> cpu_clock{0};
};
Entry entries[8];
std::atomic<int> thread_count{0}, threads_starting{0};
std::atomic<uint64_t> ended_cpu_ns{0};
Bell started;

[[gnu::tls_model("initial-exec")]] __thread Posts this_thread_posts = Posts::kEvents;

struct Work {
  Posts posts;
  ThreadStack stack;
  std::function<void()> run;
};

Entry* TakeEntry() {
  for (Entry& entry : entries) {
    int free = 0;
    if (!entry.thread.compare_exchange_strong(free, ThreadId())) continue;
    clockid_t clock;
    if (pthread_getcpuclockid(pthread_self(), &clock) == 0) entry.cpu_clock = clock;
    return &entry;
  }
  return nullptr;
}

uint64_t CpuNsOf(clockid_t clock) {
  timespec used;
  return clock && clock_gettime(clock, &used) == 0 ? used.tv_sec * uint64_t{1'000'000'000} + used.tv_nsec : 0;
}

void* Run(void* given) {
  HideFromAppsSanitizer(AnnotateIgnoreWritesBegin);
  ResetFloatingPoint();
  UseRecordersHeap();
  std::unique_ptr<Work> work(static_cast<Work*>(given));
  this_thread_posts = work->posts;
  prctl(PR_SET_NAME, kOwnThreadName);
  Entry* entry = TakeEntry();
  if (ThreadStack::HoldsMuchData()) work->stack.ReleaseUnusedData();
  threads_starting--;
  started.Ring();
  Guarded(std::ref(work->run));
  if (entry) {
    ended_cpu_ns += CpuNsOf(entry->cpu_clock.exchange(0));
    entry->thread = 0;
  }
  work.reset();
  thread_count--;
  HideFromAppsSanitizer(AnnotateIgnoreWritesEnd);
  return nullptr;
}

// Returns an error number.
int Create(Work& work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstack(&attributes, work.stack.bottom(), work.stack.bytes());
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  const int error = pthread_create(&thread, &attributes, Run, &work);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  return error;
}

}  // namespace

void StartOwnThread(Posts posts, Runs runs, std::function<void()> run) {
  auto work = std::make_unique<Work>(Work{posts, ThreadStack(static_cast<size_t>(runs)), std::move(run)});
  thread_count++, threads_starting++;
  if (const int error = Create(*work)) {
    thread_count--, threads_starting--;
    throw std::system_error(error, std::generic_category(), "cannot start a thread");
  }
  work.release();
  // So that only one copy of the app's data is in memory at a time.
  if (ThreadStack::HoldsMuchData()) started.WaitUntil([] { return threads_starting == 0; }, kSecond);
}

int OwnThreadCount() { return thread_count; }

bool MayPostEvents() { return this_thread_posts == Posts::kEvents; }

std::vector<int> OwnThreads() {
  std::vector<int> threads;
  for (const Entry& entry : entries) {
    if (const int thread = entry.thread) threads.push_back(thread);
  }
  return threads;
}

uint64_t OwnThreadsCpuNs() {
  uint64_t ns = ended_cpu_ns;
  for (const Entry& entry : entries) ns += CpuNsOf(entry.cpu_clock);
  return ns;
}

void ForgetOwnThreadsInChild() {
  thread_count = threads_starting = 0;
  ended_cpu_ns = 0;
  for (Entry& entry : entries) {
    entry.cpu_clock = 0;
    entry.thread = 0;
  }
}

}  // namespace rhpc
