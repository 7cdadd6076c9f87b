#include "recorder/thread_log.h"

#include <pthread.h>

#include <algorithm>

#include "base/allocation.h"
#include "process/tasks.h"
#include "recorder/info.h"
#include "recorder/intake.h"
#include "recorder/keep_errno.h"
#include "recorder/lifecycle.h"
#include "recorder/own_threads.h"

namespace rhpc {
namespace {

constexpr int64_t kMostRingBytes = 1 << 20, kGrowthFactor = 4;

// A ring that is filled faster than this grows.
constexpr uint64_t kShortLapNs = 2 * kSecond;

// How long a thread waits for a collector that takes nothing. Counted in steps, so a suspended job is not charged.
constexpr int64_t kWaitStepNs = 100 * kMillisecond;
constexpr int kMostWaitSteps = 50;

constexpr int kMostRetiredLogs = 64;

}  // namespace

__thread ThreadLog* ThreadLog::current_ = nullptr;
const EventType ThreadLog::kExtraPart{nullptr, 0, Form::kFiller}, ThreadLog::kTurn = kExtraPart,
                                                                  ThreadLog::kMove = kExtraPart;

ThreadLog::ThreadLog(Intake& intake)
    : written_(first_ring().begin),
      checkpoint_(first_ring().begin + kFirstRingBytes / 2),
      free_slot_(slots_),
      ring_(first_ring()),
      lap_start_ns_(BootNs()),
      intake_(intake),
      read_(first_ring().begin),
      thread_(ThreadId()) {
  for (size_t depth = 0; depth <= kMostOpenCalls; depth++) {
    slots_[depth].inner = &slots_[std::min(depth + 1, kMostOpenCalls)];
  }
}

ThreadLog* ThreadLog::Attach() {
  Intake* intake = OpenIntake();
  if (!intake || !MayPostEvents()) return nullptr;
  const KeepErrno keep_errno;
  static const pthread_key_t thread_exit = [] {
    pthread_key_t key;
    return pthread_key_create(&key, Retire) == 0 ? key : PTHREAD_KEYS_MAX;
  }();
  intake->room.WaitUntil([&] { return intake->logs_retired < kMostRetiredLogs || intake->closed; }, kWaitStepNs);
  ThreadLog* log = nullptr;
  if (!IfMemoryAllows([&] { log = new ThreadLog(*intake); })) {
    if (intake->lost_events++ == 0)
      Notice("thread memory", "the process is out of memory, so new threads are left out");
    return nullptr;
  }
  log->next_new_ = intake->new_logs;
  while (!intake->new_logs.compare_exchange_weak(log->next_new_, log)) continue;
  pthread_setspecific(thread_exit, log);
  return current_ = log;
}

void ThreadLog::Retire(void* own_log) {
  auto& log = *static_cast<ThreadLog*>(own_log);
  Intake& intake = log.intake_;
  Detach();
  const bool many = ++intake.logs_retired >= kMostRetiredLogs / 2 || log.ring_.bytes() > kFirstRingBytes;
  log.retired_ = true;
  if (many) intake.WakeCollector();
}

void ThreadLog::Destroy() {
  FreeRing(ring_);
  intake_.logs_retired--;
  delete this;
}

void ThreadLog::FreeRing(Ring ring) {
  if (ring.begin == first_ring_) return;
  delete[] ring.begin;
  intake_.growth_left += ring.bytes();
}

char* ThreadLog::MakeRoom(size_t bytes) {
  const KeepErrno keep_errno;
  char* room = FindRoom(bytes);
  intake_.WakeCollector();
  if (!room && stuck_at_ != read_) {
    const uint64_t start = BootNs();
    const auto over = [&] { return (room = FindRoom(bytes)) || intake_.closed; };
    for (int step = 0; step < kMostWaitSteps && !intake_.room.WaitUntil(over, kWaitStepNs); step++) {
      intake_.WakeCollector();
    }
    intake_.waited_ns += BootNs() - start;
  }
  stuck_at_ = room ? nullptr : read_.load();
  if (!room) intake_.lost_events++;
  if (intake_.closed && current_ == this) Detach();
  return room;
}

// The writer never catches up with the reader, so equal places mean an empty ring. A move always fits before the end.
char* ThreadLog::FindRoom(size_t bytes) {
  char* at = written_.load(std::memory_order_relaxed);
  char* read = read_.load();
  // The reader is still in an older ring.
  if (read < ring_.begin || read >= ring_.end) read = ring_.begin;
  if (at >= read && at + bytes + kMoveBytes > ring_.end) {
    if (MoveToLargerRing(at)) {
      read = ring_.begin;
    } else {
      if (read == ring_.begin) return nullptr;
      *reinterpret_cast<EntryHeader*>(at) = &kTurn;
    }
    bookmark_.store(nullptr, std::memory_order_relaxed);
    written_.store(at = ring_.begin, std::memory_order_release);
    lap_start_ns_ = BootNs();
    intake_.WakeCollector();
  }
  char* const limit = at < read ? read - sizeof(EntryHeader) : ring_.end - kMoveBytes;
  if (at + bytes > limit) return nullptr;
  checkpoint_ = std::min(limit, at + bytes + ring_.bytes() / 4);
  return at;
}

// A ring takes at most half of what is left, so that threads which get busy later can still have larger ones.
bool ThreadLog::MoveToLargerRing(char* from) {
  const int64_t bytes = kGrowthFactor * ring_.bytes();
  if (bytes > kMostRingBytes || BootNs() - lap_start_ns_ > kShortLapNs) return false;
  int64_t left = intake_.growth_left;
  do {
    if (left < 2 * bytes) return false;
  } while (!intake_.growth_left.compare_exchange_weak(left, left - bytes));
  char* begin = nullptr;
  if (!IfMemoryAllows([&] { begin = new char[bytes]; })) {
    intake_.growth_left += bytes;
    return false;
  }
  ring_ = {begin, begin + bytes};
  *reinterpret_cast<EntryHeader*>(from) = &kMove;
  std::memcpy(from + sizeof(EntryHeader), &ring_, sizeof ring_);
  return true;
}

// The event's own entry gives the whole length and holds the last part.
void ThreadLog::PostWithExtra(const EventType& type, const void* event, std::string_view extra) {
  const uint64_t whole_bytes = extra.size();
  for (; extra.size() > kExtraPartBytes; extra.remove_prefix(kExtraPartBytes)) {
    if (!PostEntry(kExtraPart, event, kExtraPartBytes, extra.substr(0, kExtraPartBytes))) return;
  }
  PostEntry(type, event, whole_bytes, extra);
}

bool ThreadLog::PostEntry(const EventType& type, const void* event, uint64_t extra_bytes, std::string_view part) {
  const size_t extra_offset = sizeof(EntryHeader) + type.bytes + sizeof extra_bytes;
  const size_t bytes = extra_offset + (part.size() + 7) / 8 * 8;
  char* at = Reserve(bytes);
  if (!at) return false;
  *reinterpret_cast<EntryHeader*>(at) = &type;
  std::memcpy(at + sizeof(EntryHeader), event, type.bytes);
  std::memcpy(at + extra_offset - sizeof extra_bytes, &extra_bytes, sizeof extra_bytes);
  std::memcpy(at + extra_offset, part.data(), part.size());
  written_.store(at + bytes, std::memory_order_release);
  return true;
}

}  // namespace rhpc
