#include "recorder/thread_log.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "process/tasks.h"
#include "recorder/intake.h"
#include "recorder/keep_errno.h"
#include "recorder/lifecycle.h"
#include "recorder/own_threads.h"

namespace rhpc {
namespace {

constexpr size_t kFirstBytes = 4 << 10, kMostBytes = 1 << 20;
constexpr size_t kMappedBytes = sizeof(ThreadLog) + kMostBytes;

// A ring that is filled faster than this grows.
constexpr uint64_t kShortLapNs = 2 * kSecond;

// How long a thread waits for a collector that takes nothing. Counted in steps, so a suspended job is not charged.
constexpr int64_t kWaitStepNs = 100 * kMillisecond;
constexpr int kMostWaitSteps = 50;

constexpr int kMostRetiredLogs = 64;

}  // namespace

__thread ThreadLog* ThreadLog::current_ = nullptr;
const EventType ThreadLog::kExtraPart{nullptr, 0, Form::kFiller}, ThreadLog::kTurn = kExtraPart;

ThreadLog::ThreadLog(Intake& intake)
    : written_(ring()),
      checkpoint_(ring() + kFirstBytes / 2),
      free_slot_(slots_),
      ring_end_(ring() + kFirstBytes),
      lap_start_ns_(BootNs()),
      intake_(intake),
      read_(ring()),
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
  void* memory =
      mmap(nullptr, kMappedBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    intake->lost_events++;
    return nullptr;
  }
  madvise(memory, kMappedBytes, MADV_NOHUGEPAGE);
  auto* log = new (memory) ThreadLog(*intake);
  log->next_new_ = intake->new_logs;
  while (!intake->new_logs.compare_exchange_weak(log->next_new_, log)) continue;
  pthread_setspecific(thread_exit, log);
  return current_ = log;
}

void ThreadLog::Retire(void* own_log) {
  auto& log = *static_cast<ThreadLog*>(own_log);
  Intake& intake = log.intake_;
  Detach();
  const bool many = ++intake.logs_retired >= kMostRetiredLogs / 2 || log.ring_end_ > log.ring() + kFirstBytes;
  log.retired_ = true;
  if (many) intake.WakeCollector();
}

void ThreadLog::Destroy() {
  intake_.growth_left += ring_end_ - ring() - kFirstBytes;
  intake_.logs_retired--;
  munmap(this, kMappedBytes);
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

// The writer never catches up with the reader, so equal places mean an empty ring. A header always fits before the end.
char* ThreadLog::FindRoom(size_t bytes) {
  char* at = written_.load(std::memory_order_relaxed);
  char* const read = read_.load();
  if (at >= read && at + bytes + sizeof(EntryHeader) > ring_end_ && !Grow()) {
    if (read == ring()) return nullptr;
    *reinterpret_cast<EntryHeader*>(at) = &kTurn;
    bookmark_.store(nullptr, std::memory_order_relaxed);
    written_.store(at = ring(), std::memory_order_release);
    lap_start_ns_ = BootNs();
    intake_.WakeCollector();
  }
  char* const limit = (at < read ? read : ring_end_) - sizeof(EntryHeader);
  if (at + bytes > limit) return nullptr;
  checkpoint_ = std::min(limit, at + bytes + (ring_end_ - ring()) / 4);
  return at;
}

// A ring takes at most a quarter of what is left, so that threads which get busy later can still grow theirs.
bool ThreadLog::Grow() {
  const int64_t bytes = ring_end_ - ring();
  if (bytes == kMostBytes || BootNs() - lap_start_ns_ > kShortLapNs) return false;
  int64_t left = intake_.growth_left;
  do {
    if (left < 4 * bytes) return false;
  } while (!intake_.growth_left.compare_exchange_weak(left, left - bytes));
  ring_end_ += bytes;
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
