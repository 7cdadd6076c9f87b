// Reads any thread's Python frames without the GIL, while the thread runs on. Every read goes through the kernel and
// every loop has a bound, so the worst that a torn stack can do is to be read again, or left out.
#pragma once
#include <algorithm>

#include "python/code.h"

namespace rhpc::python {

// Innermost first. One call of the evaluation loop runs one frame, or from 3.11 several.
struct PythonStack {
  static constexpr size_t kMostFrames = 192;

  struct Frame {
    Position position;
    SourceLine source;
    bool is_loops_outermost;
    uintptr_t loop_at;  // if so, an address in that call's part of the C stack; 0 in 3.9
  };

  size_t size = 0;
  bool is_cut = false, holds_gil = false, is_collecting = false;
  uint64_t key = 0;  // of the positions
  Frame frames[kMostFrames];
};

constexpr uint64_t MixKey(uint64_t key, uintptr_t code, uintptr_t instruction) {
  return ((key << 29 | key >> 35) ^ (code << 17) ^ instruction) * 0x9E3779B97F4A7C15u;
}

// For one thread at a time.
class Reader {
 public:
  explicit Reader(const Interpreter& python) : python_(python), layout_(*python.layout), code_(python, pages_) {}

  // The frames of the thread with this kernel id. False if it has none, or they make no sense. From 3.12, each call of
  // the evaluation loop takes one of `most_links` too.
  bool Read(int thread, int64_t now_ns, PythonStack& stack, size_t most_links = 2 * PythonStack::kMostFrames);

  // Those of the calling thread, by its PyThreadState.
  bool ReadOwn(uintptr_t state, int64_t now_ns, PythonStack& stack, size_t most_links);

  // Calls `visit` with the kernel id of each thread that has Python frames, until that returns true.
  template <typename Visit>
  bool AnyThread(Visit visit) {
    int threads[64];
    size_t count = 0;
    FindState([&](int thread) { return threads[count] = thread, ++count == std::size(threads); });
    return std::any_of(threads, threads + count, visit);
  }

 private:
  enum class Walk { kTorn, kEndsEarly, kWhole };

  struct Known {
    int thread;
    uintptr_t state, pthread;
  };

  template <typename IsWanted>
  uintptr_t FindState(IsWanted is_wanted);
  uintptr_t StateOf(int thread);
  bool TryToRead(uintptr_t state, int64_t now_ns, PythonStack& stack, size_t most_links, bool is_last_try);
  uintptr_t InnermostFrame(uintptr_t state);
  Walk WalkFrames(uintptr_t state, size_t most_links, PythonStack& stack);
  bool NameFrames(int64_t now_ns, PythonStack& stack);

  const Interpreter& python_;
  const Layout& layout_;
  Pages pages_;
  CodeReader code_;
  Known known_[256] = {};
};

// The first thread state with frames whose thread's kernel id is wanted, or 0.
template <typename IsWanted>
uintptr_t Reader::FindState(IsWanted is_wanted) {
  pages_.Forget();
  int steps_left = 2048;
  for (uintptr_t interpreter = pages_.At(python_.runtime + layout_.runtime.interpreters);
       interpreter && --steps_left > 0; interpreter = pages_.At(interpreter + layout_.interpreter.next)) {
    for (uintptr_t state = pages_.At(interpreter + layout_.interpreter.threads); state && --steps_left > 0;) {
      const uintptr_t next = pages_.At(state + layout_.thread.next);
      if (InnermostFrame(state)) {
        const int thread = pages_.At<int>(pages_.At(state + layout_.thread.pthread) + python_.thread_id_in_pthread);
        if (thread > 0 && is_wanted(thread)) return state;
      }
      if (pages_.failed()) pages_.Forget();
      state = next;
    }
  }
  return 0;
}

}  // namespace rhpc::python
