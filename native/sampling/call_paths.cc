#include "sampling/call_paths.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "base/per_thread.h"
#include "python/callers.h"
#include "recorder/keep_errno.h"
#include "recorder/sites.h"
#include "stacks/tree.h"
#include "stacks/unwinder.h"

namespace rhpc {
namespace call_paths {
namespace {

constexpr size_t kMostFrames = 64;

// The C library's two frames above a thread's first function never change.
constexpr size_t kFixedFrames = 2;

// For all threads. Each entry has cost an unwinding, so this also bounds the time of a program whose depth keeps
// changing.
constexpr int64_t kMostBytes = 1 << 20;
std::atomic<int64_t> bytes_left{kMostBytes};

// Matches no call. Threads share it, so its successor never changes.
Known none{nullptr, nullptr, nullptr, nullptr, nullptr, &none, nullptr, 0};

int64_t BytesOf(const Known& known) { return sizeof known + (known.words_end - known.words) * sizeof(Known::Word); }

class ThreadsPaths {
 public:
  ~ThreadsPaths() { Forget(); }

  Known*& ListFor(const void* return_address, const void* frame, uint64_t python_key) {
    const uint64_t key = reinterpret_cast<uintptr_t>(return_address) * 31 + reinterpret_cast<uintptr_t>(frame);
    return lists_[(key + python_key) * 0x9E3779B97F4A7C15u >> (64 - kListBits)];
  }

  void Forget() {
    last = &none;
    for (Known*& list : lists_) {
      while (const Known* known = list) {
        list = known->next_alike;
        bytes_left += BytesOf(*known);
        delete[] known->words;
        delete known;
      }
    }
  }

 private:
  static constexpr int kListBits = 7;
  Known* lists_[1 << kListBits] = {};
};

// Too large for the app's stacks, and its rules serve all threads.
struct Workshop {
  std::mutex lock;
  Unwinder unwinder;
  Stack stack;
  uintptr_t slots[Stack::kMostFrames];
};
std::atomic<Workshop*> workshop{nullptr};

Workshop& TheWorkshop() {
  Workshop* shared = workshop;
  if (shared) return *shared;
  auto made = std::make_unique<Workshop>();
  return workshop.compare_exchange_strong(shared, made.get()) ? *made.release() : *shared;
}

// The child has a tree of its own.
[[gnu::constructor]] void WatchForks() {
  pthread_atfork(nullptr, nullptr, [] {
    workshop = nullptr;
    if (ThreadsPaths* paths = PerThread<ThreadsPaths>::IfMade()) paths->Forget();
    bytes_left = kMostBytes;
  });
}

// Keeps the frames from the one that made the call, as far as their return addresses lie on this one stack.
size_t CutToPath(Workshop& work, uintptr_t return_address, uintptr_t frame) {
  Stack& stack = work.stack;
  const auto made_call = [&](const StackFrame& each) { return each.address == return_address - 1; };
  const size_t first = std::find_if(stack.frames, stack.frames + stack.size, made_call) - stack.frames;
  size_t end = first;
  for (uintptr_t below = frame; end < stack.size && end - first < kMostFrames; below = work.slots[end++]) {
    constexpr uintptr_t kLargestFrameBytes = 1 << 30;
    if (end + 1 < stack.size && work.slots[end] - below - 1 < kLargestFrameBytes) continue;
    end++;
    break;
  }
  const bool is_whole = end == stack.size && !(stack.flags & SampleFlag::kCut);
  std::copy(stack.frames + first, stack.frames + end, stack.frames);
  std::copy(work.slots + first, work.slots + end, work.slots);
  stack.size = end - first;
  stack.flags = is_whole ? 0 : SampleFlag::kCut;
  return stack.size - std::min(stack.size, 1 + (is_whole ? kFixedFrames : 0));
}

Known* Learn(const void* return_address, const void* frame) {
  python::LookForCallers();
  Workshop& work = TheWorkshop();
  const std::lock_guard guard(work.lock);
  const auto address = reinterpret_cast<uintptr_t>(return_address);
  const bool is_unwound = IfMemoryAllows([&] { work.unwinder.Unwind(Registers::Here(), {}, work.stack, work.slots); });
  work.unwinder.CloseFiles();
  if (!is_unwound) throw std::bad_alloc();
  size_t count = CutToPath(work, address, reinterpret_cast<uintptr_t>(frame));
  const size_t inside_python = python::FramesInsidePython(work.stack);
  const uint64_t python_key = python::AddCallersFrames(work.stack);
  if (python_key) count = std::min(count, inside_python);
  const Text* text = StackTree::OfProcess().AddCallPath(address, work.stack, work.unwinder.code());
  auto words = std::make_unique<Known::Word[]>(count);
  for (size_t index = 0; index < count; index++) {
    words[index].slot = reinterpret_cast<const void* const*>(work.slots[index]);
    words[index].value = *words[index].slot;
  }
  const void* site = text ? Sites::OfText(*text) : return_address;
  auto* known = new Known{return_address, frame, words.get(), words.get() + count, site, &none, nullptr, python_key};
  words.release();
  bytes_left -= BytesOf(*known);
  return known;
}

}  // namespace

__thread Known* last = &none;

const void* Find(const void* return_address, const void* frame) {
  ThreadsPaths* paths = PerThread<ThreadsPaths>::Get();
  if (!paths) return return_address;
  const uint64_t python_key = python::CallersKey();
  Known* known = paths->ListFor(return_address, frame, python_key);
  while (known && !(known->python_key == python_key && known->Holds(return_address, frame))) known = known->next_alike;
  if (!known) {
    const KeepErrno keep_errno;
    if (bytes_left <= 0 || !IfMemoryAllows([&] { known = Learn(return_address, frame); })) return return_address;
    known->next_alike = std::exchange(paths->ListFor(return_address, frame, known->python_key), known);
  }
  if (known->python_key) return known->site;
  if (last != &none) last->successor = known;
  last = known;
  return known->site;
}

}  // namespace call_paths

[[gnu::noinline]] const void* SiteOfReportedCall() {
  const void* const here = __builtin_return_address(0);
  const void* const site = SiteWithPath(here, __builtin_frame_address(0));
  return site == here ? nullptr : site;
}

}  // namespace rhpc
