#include "python/callers.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>

#include "process/tasks.h"
#include "process/text.h"
#include "python/weave.h"
#include "recorder/bell.h"
#include "recorder/keep_errno.h"

namespace rhpc::python {
namespace {

// A path has no more frames than its key covers, and each of its own thread costs a call about 2 ns.
constexpr size_t kMostLinks = 32, kMostLinksOfWaiter = 96;

constexpr uint64_t kNoWaiter = 1;

// The search for a waiter is slow, so a thread that has found none goes without for this long.
constexpr int64_t kWithoutWaiterNs = 10 * kMillisecond;

struct Workshop {
  explicit Workshop(const Interpreter& python) : python(python), reader(python) {}

  const Interpreter& python;
  std::mutex lock;
  Reader reader;
  PythonStack frames;
  Stack scratch;
};

enum class Role : uint8_t { kUnknown, kOwnWork, kAutograd, kXlaLaunch };

struct ThisThread {
  Role role;
  int waiter;
  int64_t waiters_cpu_ns, search_due_ns;
  uint64_t waiters_key;
};

std::atomic<Workshop*> workshop{nullptr};
[[gnu::tls_model("initial-exec")]] __thread ThisThread this_thread;

[[gnu::constructor]] void WatchForks() {
  pthread_atfork(nullptr, nullptr, [] {
    // Another thread may have held its lock.
    if (Workshop* work = workshop) new (&work->lock) std::mutex;
    this_thread = {};
  });
}

// Its memory is read directly from now on, so it must stay loaded.
bool KeepLoaded(const Interpreter& python) {
  if (python.library.empty()) return true;
  void* library = dlopen(python.library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library &&
      reinterpret_cast<uintptr_t>(dlsym(library, "PyGILState_GetThisThreadState")) == python.this_threads_state) {
    return true;
  }
  if (library) dlclose(library);
  dlerror();
  return false;
}

template <typename Value = uintptr_t>
__attribute__((always_inline, no_sanitize("address", "thread"))) inline Value Load(uintptr_t address) {
  return *reinterpret_cast<const volatile Value*>(address);
}

// Code that is made at run time often gets the address of its predecessor. A string's hash follows its length.
__attribute__((always_inline, no_sanitize("address", "thread"))) inline uint64_t NameKey(const Interpreter& python,
                                                                                         uintptr_t code) {
  const Layout& layout = *python.layout;
  if (!code || Load(code + layout.object.type) != python.code_type) return 0;
  const auto hash_of = [&](uintptr_t text) { return text + layout.text.length + sizeof(uintptr_t); };
  return Load(hash_of(Load(code + layout.code.name))) + Load(code + layout.code.file) +
         Load<uint32_t>(code + layout.code.first_line);
}

// A finalising interpreter frees the states of daemon threads, though not their frames, and it says so first.
__attribute__((always_inline, no_sanitize("address", "thread"))) inline uintptr_t OwnFrame(const Interpreter& python) {
  const Layout& layout = *python.layout;
  const auto follow = [finalizing = python.runtime + layout.runtime.finalizing](uintptr_t from, uintptr_t offset) {
    const uintptr_t to = from ? Load(from + offset) : 0;
    return Load(finalizing) ? 0 : to;
  };
  if (Load(python.runtime + layout.runtime.finalizing)) return 0;
  const uintptr_t state = python.ThisThreadsState();
  return layout.thread.frame ? follow(state, layout.thread.frame)
                             : follow(follow(state, layout.thread.c_frame), layout.c_frame.frame);
}

// A thread's own frames hold still while it is in a call, with or without the GIL. 0 if there are none.
template <typename Instruction>
__attribute__((no_sanitize("address", "thread"))) uint64_t OwnKey(const Interpreter& python) {
  const Layout& layout = *python.layout;
  uintptr_t frame = OwnFrame(python);
  if (!frame) return 0;
  const uintptr_t previous = layout.frame.previous, code = layout.frame.code, instruction = layout.frame.instruction;
  uint64_t key = NameKey(python, Load(frame + code) & ~uintptr_t{3});
  for (size_t links = kMostLinks; frame && links > 0; links--, frame = Load(frame + previous)) {
    // An instruction's address tells its code object too.
    const bool is_index = sizeof(Instruction) < sizeof(uintptr_t);
    key = MixKey(key, is_index ? Load(frame + code) : 0, Load<Instruction>(frame + instruction));
  }
  return key | 2;
}

uint64_t OwnKey(const Interpreter& python) {
  return python.layout->minor < 11 ? OwnKey<uint32_t>(python) : OwnKey<uintptr_t>(python);
}

[[gnu::noinline]] Role RoleByName() {
  char name[16] = {};
  prctl(PR_GET_NAME, name);
  return StartsWith(name, "pt_autograd")      ? Role::kAutograd
         : StartsWith(name, "py_xla_execute") ? Role::kXlaLaunch
                                              : Role::kOwnWork;
}

bool WorksForAnother() {
  if (this_thread.role == Role::kUnknown) this_thread.role = RoleByName();
  return this_thread.role != Role::kOwnWork;
}

// PyTorch's threads work for whichever thread is inside torch.autograd. JAX's launch for the main thread, which leaves
// the interpreter until they have.
bool ReadWaiter(Workshop& work) {
  const int self = ThreadId(), main = getpid();
  const auto is_waiter = [&](int thread) {
    this_thread.waiter = thread;
    this_thread.waiters_cpu_ns = ThreadCpuNs(thread).value_or(-1);
    if (thread == self || !work.reader.Read(thread, BootNs(), work.frames, kMostLinksOfWaiter)) return false;
    if (this_thread.role == Role::kXlaLaunch) return thread == main && !work.frames.holds_gil;
    const PythonFunction* function = work.frames.frames[0].source.function;
    return function && function->file.find("/torch/autograd/") != std::string::npos;
  };
  const bool found =
      is_waiter(main) || work.reader.AnyThread([&](int thread) { return thread != main && is_waiter(thread); });
  this_thread.waiters_key = found ? work.frames.key | 2 : kNoWaiter;
  this_thread.search_due_ns = found ? 0 : BootNs() + kWithoutWaiterNs;
  return found;
}

// A waiter that has not run has not moved.
[[gnu::noinline]] uint64_t WaitersKey(Workshop& work) {
  const KeepErrno keep_errno;
  const bool still_holds = this_thread.waiters_key == kNoWaiter
                               ? static_cast<int64_t>(BootNs()) < this_thread.search_due_ns
                               : this_thread.waiter && ThreadCpuNs(this_thread.waiter) == this_thread.waiters_cpu_ns;
  if (still_holds) return this_thread.waiters_key;
  const std::lock_guard guard(work.lock);
  ReadWaiter(work);
  return this_thread.waiters_key;
}

}  // namespace

void LookForCallers() {
  if (workshop) return;
  const Interpreter* python = FindInterpreter();
  if (!python || !python->HasStarted()) return;
  Describe(*python);
  if (!python->layout || !KeepLoaded(*python)) return;
  auto made = std::make_unique<Workshop>(*python);
  if (Workshop* none = nullptr; workshop.compare_exchange_strong(none, made.get())) made.release();
}

uint64_t CallersKey() {
  Workshop* work = workshop.load(std::memory_order_acquire);
  if (!work) return 0;
  const uint64_t key = OwnKey(work->python);
  return WorksForAnother() ? key + WaitersKey(*work) : key;
}

size_t FramesInsidePython(const Stack& stack) {
  const Workshop* work = workshop;
  const auto is_loop = [&](const StackFrame& frame) { return work && frame.entry == work->python.evaluation_loop; };
  return std::find_if(stack.frames, stack.frames + stack.size, is_loop) - stack.frames;
}

uint64_t AddCallersFrames(Stack& stack) {
  Workshop* work = workshop;
  if (!work) return 0;
  const Interpreter& python = work->python;
  const std::lock_guard guard(work->lock);
  const uint64_t key = OwnKey(python);
  if (key && work->reader.ReadOwn(python.ThisThreadsState(), BootNs(), work->frames, kMostLinks)) {
    Weave(python, work->frames, true, work->scratch, stack);
  }
  if (!WorksForAnother()) return key;
  if (ReadWaiter(*work)) AddAsCallers(python, work->frames, stack);
  return key + this_thread.waiters_key;
}

}  // namespace rhpc::python
