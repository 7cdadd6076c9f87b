// What all wrapped calls share: deciding whether to record, the stamps, and showing as in progress.
//
// Both MPI_X and PMPI_X are exported, since Fortran bindings and tools linked into the app call the second. A call is
// recorded at the outermost entry alone: what MPI, another tool or a callback calls from inside it passes through.
//
// An error handler may throw or jump across these frames. So they are built without exceptions, own nothing, and a
// later call notices that the one before it never came back.
#pragma once
#include <type_traits>
#include <utility>

#include "mpi/events.h"
#include "mpi/poll_sampler.h"
#include "mpi/symbols.h"
#include "sampling/call_paths.h"

#define MPI_ENTRY extern "C" [[gnu::visibility("default")]]
#define MPI_INLINE [[gnu::always_inline]] inline
#define ORIGIN(symbol) (Origin{__builtin_return_address(0), symbol})

namespace rhpc::mpi {

// A status pointer that no app passes.
inline constexpr Word kAbsent = ~Word{0};

struct Origin {
  const void* site;
  unsigned symbol;
};

struct ThreadState {
  // The frame of the recorded call that this thread is in, the word that it held, and where it returns to.
  void* const* frame;
  const void *frame_word, *frame_return;
  // The code that the app's error handler was given during that call.
  int handled_error;
  // That call, while it shows as in progress.
  ThreadLog* open_in;
  ThreadLog::Mark open_mark;
  // Left by a Fortran entry point for the C call that its binding makes.
  const void* fortran_site;
  Ticks fortran_start;  // 0 for a poll, which may not need it
  PollSampler polls;

  [[gnu::always_inline]] void Claim(Origin origin, void* its_frame) {
    frame = static_cast<void* const*>(its_frame);
    frame_word = frame[1];
    frame_return = origin.site;
    handled_error = 0;
  }
};
extern __thread ThreadState thread_state [[gnu::tls_model("initial-exec")]];

enum class Attachment : uint8_t { kNotYet, kRecording, kOnlyLifecycle, kUnknownLibrary };
[[gnu::visibility("hidden")]] extern std::atomic<Attachment> attachment;

// Looks for the library, once.
Attachment Attach();

// Whether a call with this frame comes from inside a recorded one.
[[gnu::cold]] bool IsNested(void* frame, unsigned symbol);

// An argument that is a handle.
struct HandleArgument {
  Word word = 0;
  operator Handle() const { return library.HandleOf(word); }
};

// A rank that only some functions of a kind take.
struct RankArgument {
  int rank = 0;
  bool given = false;
};

template <typename Field, typename Value>
void Assign(Field& field, Value value) {
  if constexpr (std::is_same_v<Field, HandleArgument>) {
    field.word = value;
  } else if constexpr (std::is_same_v<Field, RankArgument>) {
    field = {static_cast<int>(value), true};
  } else if constexpr (std::is_pointer_v<Field>) {
    field = reinterpret_cast<Field>(value);
  } else {
    field = static_cast<Field>(value);
  }
}

class Call {
 public:
  // Lies apart from this object, so that the compiler may keep the rest in registers.
  Status* spare_status = nullptr;

  void* next() const { return next_; }
  bool entered() const { return entered_; }

  // A status to read afterwards: the app's, or one of ours where it wants none.
  [[gnu::always_inline]] void NeedStatus(Word& status) {
    if (!spare_status || status != library.status_ignore) return;
    *spare_status = {};
    status = reinterpret_cast<Word>(spare_status);
  }

  // Stands in for Begin, after quick_poll.h has made the call.
  void ResumeUntimed(Origin origin, ThreadLog& log, Word& status) {
    Identify(origin);
    log_ = &log;
    untimed_ = &thread_state.polls.last_timed();
    if (status == library.status_ignore) status = reinterpret_cast<Word>(spare_status);
  }

 protected:
  // False if the call is only to be passed on.
  [[gnu::always_inline]] bool Enter(Origin origin, void* frame) {
    next_ = NextDefinition(origin.symbol);
    if (__builtin_expect(thread_state.frame != nullptr, 0) && IsNested(frame, origin.symbol)) return false;
    const bool records = attachment.load(std::memory_order_acquire) == Attachment::kRecording;
    if (__builtin_expect(!records, 0) && Attach() != Attachment::kRecording) return false;
    log_ = ThreadLog::Current();
    if (!log_) return false;
    Start(origin, frame);
    return true;
  }

  // Undoes Enter.
  [[gnu::always_inline]] void Leave() {
    entered_ = false;
    thread_state.frame = nullptr;
  }

  [[gnu::always_inline]] void Start(Origin origin, void* frame) {
    ThreadState& thread = thread_state;
    thread.Claim(origin, frame);
    Identify(origin);
    if (__builtin_expect(thread.fortran_site != nullptr, 0)) {
      site_ = std::exchange(thread.fortran_site, nullptr);
      start_ = thread.fortran_start;
    }
    // Most polls leave no event of their own, so theirs is looked up only in Stop.
    if (Is(kPolls)) {
      untimed_ = thread.polls.Skip(*log_, site_, symbol_);
    } else {
      site_ = SiteWithPath(site_, frame);
    }
    if (!start_ && !untimed_) start_ = Now();
  }

  [[gnu::always_inline]] void Identify(Origin origin) {
    entered_ = true;
    site_ = origin.site;
    symbol_ = origin.symbol;
    function_ = FunctionOf(origin.symbol);
    start_ = end_ = 0;
  }

  CallEvent Event() const { return {start_, end_, site_, function_}; }
  bool Is(Trait trait) const { return Has(function_, trait); }

  template <typename OpenEvent>
  [[gnu::always_inline]] void Show(const OpenEvent& event) {
    thread_state.open_mark = shown_ = log_->Open(event);
    thread_state.open_in = log_;
  }

  // The error of a call whose library has returned `result`. MPICH 5 leaves it out once a handler has seen it.
  static int ErrorOf(int result) { return result ? result : thread_state.handled_error; }

  // Returns the call's error.
  [[gnu::always_inline]] int Stop(int result) {
    end_ = Now();
    if (untimed_) start_ = thread_state.polls.EstimateStart(*log_, *untimed_, end_);
    if (Is(kPolls)) site_ = SiteWithPath(site_, thread_state.frame);
    if (shown_) {
      log_->Close(shown_);
      thread_state.open_in = nullptr;
    }
    thread_state.frame = nullptr;
    return ErrorOf(result);
  }

  // Stops and records a poll that found nothing.
  [[gnu::always_inline]] void FinishFruitless(Handle awaited, int64_t source = kNobody, int64_t tag = 0) {
    if (untimed_ && PollSampler::Count(*log_, *untimed_)) {
      thread_state.frame = nullptr;
      return;
    }
    const void* const return_address = site_;
    Stop(0);
    thread_state.polls.Post(*log_, PollEvent{Event(), awaited, source, tag}, return_address, symbol_);
  }

  void* next_;
  ThreadLog* log_;
  const void* site_;
  Ticks start_, end_;
  unsigned symbol_;
  Function function_;
  bool entered_ = false;
  ThreadLog::Mark shown_ = nullptr;
  PollSampler::Site* untimed_ = nullptr;
};

// The entry points of the most frequent functions have Begin and Finish inlined, which leaves only what applies to
// each. All others share these copies.
template <typename Kind>
[[gnu::noinline]] void SharedBegin(Kind& call, Origin origin, void* frame) {
  call.Begin(origin, frame);
}
template <typename Kind>
[[gnu::noinline]] void SharedFinish(Kind& call, int result) {
  call.Finish(result);
}

}  // namespace rhpc::mpi
