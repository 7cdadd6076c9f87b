// A thread's ring of finished events and its stack of calls in progress. Its thread writes, the collector reads.
//
// An entry of the ring is an EntryHeader, the event and its extra bytes, padded to 8. A kTurn header sends the reader
// back to the start. The first ring is small. A busy thread goes on in a larger one, and leaves a kMove header
// and that ring's place for the reader, which frees the old ring.
#pragma once
#include <atomic>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "recorder/ticks.h"

namespace rhpc {

class Sink;
struct Intake;

struct EventType {
  enum class Form : uint8_t {
    kPlain,
    kWithExtra,  // the event is followed by a uint64_t length and the bytes
    kGrowing,
    kFiller,  // no event
  };

  void (*add_rows)(const void* event, Sink& sink, std::string_view extra);
  size_t bytes;
  Form form;
};

class ThreadLog {
  struct OpenSlot;

 public:
  using Mark = OpenSlot*;

  // The calling thread's log. The first use in a process starts the recorder. Null when nothing is recorded: the
  // rank is not chosen, the recorder has failed or ended, or the thread is the collector.
  static ThreadLog* Current() { return __builtin_expect(current_ != nullptr, true) ? current_ : Attach(); }

  // The same, but null rather than start anything.
  static ThreadLog* IfAttached() { return current_; }

  // Copies the event and `extra`, which may be of any length. It waits for room rather than lose either.
  template <typename Event>
  [[gnu::always_inline]] void Post(const Event& event, std::string_view extra = {}) {
    if (extra.empty()) return void(Put<Form::kPlain>(event));
    const Event copy = event;
    PostWithExtra(kEventType<Event, &RecordAs<Event>, Form::kWithExtra>, &copy, extra);
  }

  // Posts an event that the thread may go on changing, by atomic stores of whole words, until it posts another. Record
  // runs each time that the collector comes by. Its `end` then is when the thread's next event began, or the present,
  // and `extra` is the event as it was the time before. Null if it was lost.
  template <typename Event>
  Event* PostGrowing(const Event& event) {
    return reinterpret_cast<Event*>(Put<Form::kGrowing>(event));
  }

  // Tells a thread whether it has posted anything since it left the bookmark. The collector takes the bookmark away
  // when it finds a growing event at the end of the ring, so that none grows for long.
  void LeaveBookmark() { bookmark_.store(written_.load(std::memory_order_relaxed), std::memory_order_relaxed); }
  bool IsAtBookmark() const {
    return bookmark_.load(std::memory_order_relaxed) == written_.load(std::memory_order_relaxed);
  }

  // Until it is closed, a copy of the event (at most 128 bytes, its `start` set) shows as a call in progress.
  template <typename Event>
  [[gnu::always_inline]] Mark Open(const Event& event) {
    static_assert(sizeof(Event) <= kMostOpenBytes);
    OpenSlot* slot = free_slot_;
    free_slot_ = slot->inner;
#pragma GCC unroll 16
    for (size_t i = 0; i < sizeof event / 8; i++) {
      uint64_t word;
      std::memcpy(&word, reinterpret_cast<const char*>(&event) + 8 * i, 8);
      slot->words[i].store(word, std::memory_order_relaxed);
    }
    slot->type.store(&kEventType<Event, &DescribeAs<Event>, Form::kPlain>, std::memory_order_release);
    return slot;
  }

  // Also closes the calls inside it that a longjmp left open.
  void Close(Mark mark) {
    mark->type.store(nullptr, std::memory_order_relaxed);
    mark->inner->type.store(nullptr, std::memory_order_relaxed);
    free_slot_ = mark;
  }

  // The calling thread's next Current() asks anew. Its log stays valid.
  static void Detach() { current_ = nullptr; }

 private:
  friend class LogReader;
  using EntryHeader = const EventType*;
  using Form = EventType::Form;

  static constexpr size_t kMostEventBytes = 512, kExtraPartBytes = 512, kMostOpenBytes = 128, kMostOpenCalls = 8;

  struct OpenSlot {
    std::atomic<const EventType*> type{nullptr};
    OpenSlot* inner = nullptr;
    std::atomic<uint64_t> words[kMostOpenBytes / 8] = {};
  };

  template <typename Event>
  static void RecordAs(const void* event, Sink& sink, std::string_view extra) {
    static_cast<const Event*>(event)->Record(sink, extra);
  }
  template <typename Event>
  static void DescribeAs(const void* event, Sink& sink, std::string_view) {
    static_cast<const Event*>(event)->Describe(sink);
  }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
  template <typename Event>
  static constexpr size_t CheckedSize() {
    static_assert(std::is_trivially_copyable_v<Event> && sizeof(Event) % 8 == 0 && alignof(Event) <= 8);
    static_assert(sizeof(Event) <= kMostEventBytes && offsetof(Event, start) == 0 && offsetof(Event, end) == 8);
    return sizeof(Event);
  }
#pragma GCC diagnostic pop
  template <typename Event, auto kAddRows, Form kForm>
  static constexpr EventType kEventType{kAddRows, CheckedSize<Event>(), kForm};

  struct Ring {
    char *begin, *end;

    size_t bytes() const { return end - begin; }
  };
  static constexpr size_t kFirstRingBytes = 4 << 10, kMoveBytes = sizeof(EntryHeader) + sizeof(Ring);

  // An entry of the first type holds the next part of a long `extra`.
  static const EventType kExtraPart, kTurn, kMove;

  // The collector's core has read the ring's lines. Without this, each store would wait to get one back.
  static constexpr size_t kClaimAheadBytes = 1024;
  static void ClaimCacheLine(const char* address) {
#if defined(__x86_64__)
    asm volatile("prefetchw %a0" : : "p"(address));
#else
    __builtin_prefetch(address, 1);
#endif
  }

  // Returns where the event lies.
  template <Form kForm, typename Event>
  [[gnu::always_inline]] char* Put(const Event& event) {
    constexpr size_t bytes = sizeof(EntryHeader) + sizeof event;
    char* at = Reserve(bytes);
    if (!at) return nullptr;
    for (size_t line = 0; line < bytes; line += 64) ClaimCacheLine(at + kClaimAheadBytes + line);
    *reinterpret_cast<EntryHeader*>(at) = &kEventType<Event, &RecordAs<Event>, kForm>;
#pragma GCC unroll 64
    for (size_t i = 0; i < sizeof event / 8; i++) {
      uint64_t word;
      std::memcpy(&word, reinterpret_cast<const char*>(&event) + 8 * i, 8);
      __atomic_store_n(reinterpret_cast<uint64_t*>(at) + 1 + i, word, __ATOMIC_RELAXED);
    }
    written_.store(at + bytes, std::memory_order_release);
    return at + sizeof(EntryHeader);
  }

  explicit ThreadLog(Intake& intake);
  static ThreadLog* Attach();
  static void Retire(void* log);
  void Destroy();
  void FreeRing(Ring ring);

  char* Reserve(size_t bytes) {
    char* at = written_.load(std::memory_order_relaxed);
    if (__builtin_expect(at + bytes > checkpoint_, false)) return MakeRoom(bytes);
    if (!at) __builtin_unreachable();
    return at;
  }
  [[gnu::cold]] char* MakeRoom(size_t bytes);
  char* FindRoom(size_t bytes);
  bool MoveToLargerRing(char* from);
  void PostWithExtra(const EventType& type, const void* event, std::string_view extra);
  bool PostEntry(const EventType& type, const void* event, uint64_t extra_bytes, std::string_view part);
  Ring first_ring() { return {first_ring_, first_ring_ + kFirstRingBytes}; }

  [[gnu::visibility("hidden"), gnu::tls_model("initial-exec")]] static __thread ThreadLog* current_;

  // The thread's side.
  alignas(64) std::atomic<char*> written_;
  char* checkpoint_;  // up to here there is room, and no need to wake the collector
  OpenSlot* free_slot_;
  std::atomic<char*> bookmark_{nullptr};
  Ring ring_;
  uint64_t lap_start_ns_;
  char* stuck_at_ = nullptr;
  Intake& intake_;
  OpenSlot slots_[kMostOpenCalls + 1];  // the last takes all deeper calls, and is never read

  // The collector's side.
  alignas(64) std::atomic<char*> read_;
  std::atomic<bool> retired_{false};
  ThreadLog* next_new_ = nullptr;
  const int thread_;

  alignas(64) char first_ring_[kFirstRingBytes];
};

// Open and Close for a scope.
class OpenCall {
 public:
  template <typename Event>
  [[gnu::always_inline]] OpenCall(ThreadLog& log, const Event& event) : log_(log), mark_(log.Open(event)) {}
  ~OpenCall() { log_.Close(mark_); }
  OpenCall(const OpenCall&) = delete;
  OpenCall& operator=(const OpenCall&) = delete;

 private:
  ThreadLog& log_;
  ThreadLog::Mark mark_;
};

}  // namespace rhpc
