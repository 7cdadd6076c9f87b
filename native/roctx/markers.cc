// The functions of libroctx64 and librocprofiler-sdk-roctx. They carry no symbol version, so they stand in for both.
// Each call is passed on, for other tools, and works without a library too.
#include "roctx/markers.h"

#include "base/per_thread.h"
#include "roctx/ranges.h"

namespace rhpc::roctx {
namespace {

// In the order of `Marker`.
constexpr const char* kSymbols[] = {"roctxMarkA",     "roctxRangePushA",    "roctxRangePop",      "roctxRangeStartA",
                                    "roctxRangeStop", "roctxProfilerPause", "roctxProfilerResume"};

thread_local bool passing_on __attribute__((tls_model("initial-exec"))) = false;

template <typename Result, typename... Parameters>
Result PassOn(Marker what, const void* site, Parameters... parameters) {
  const auto real = reinterpret_cast<Result (*)(Parameters...)>(library.Find(static_cast<size_t>(what), site));
  if (!real) return Result();
  struct Passing {
    const bool before = passing_on;
    Passing() { passing_on = true; }
    ~Passing() { passing_on = before; }
  } passing;
  return real(parameters...);
}

// The ranges of a thread that has had no memory for a stack, so that it still learns their levels.
thread_local int unkept_ranges __attribute__((tls_model("initial-exec"))) = 0;

[[gnu::always_inline]] inline int Push(const char* text, const void* site) {
  RangeStack* ranges = PerThread<RangeStack>::IfMade();
  if (!ranges && !unkept_ranges) ranges = PerThread<RangeStack>::Get();
  if (ranges) return ranges->Push(text, site);
  NoteOutOfMemory();
  return unkept_ranges++;
}

[[gnu::always_inline]] inline int Pop() {
  if (RangeStack* ranges = PerThread<RangeStack>::IfMade()) return ranges->Pop();
  return unkept_ranges ? --unkept_ranges : -1;
}

}  // namespace

WrappedLibrary library(kSymbols, true);

RHPC_EXPORT void roctxMarkA(const char* text) {
  if (!passing_on) Mark(text, __builtin_return_address(0));
  PassOn<void>(Marker::kMark, __builtin_return_address(0), text);
}

RHPC_EXPORT int roctxRangePushA(const char* text) {
  const int level = PassOn<int>(Marker::kPush, __builtin_return_address(0), text);
  return passing_on ? level : Push(text, __builtin_return_address(0));
}

RHPC_EXPORT int roctxRangePop() {
  if (passing_on) return PassOn<int>(Marker::kPop, __builtin_return_address(0));
  const int level = Pop();
  PassOn<int>(Marker::kPop, __builtin_return_address(0));
  return level;
}

RHPC_EXPORT uint64_t roctxRangeStartA(const char* text) {
  static std::atomic<uint64_t> own_ids{uint64_t{1} << 62};
  uint64_t id = PassOn<uint64_t>(Marker::kStart, __builtin_return_address(0), text);
  if (!library.Find(static_cast<size_t>(Marker::kStart), __builtin_return_address(0))) id = own_ids++;
  if (!passing_on) StartRange(id, text, __builtin_return_address(0));
  return id;
}

RHPC_EXPORT void roctxRangeStop(uint64_t id) {
  if (!passing_on) StopRange(id);
  PassOn<void>(Marker::kStop, __builtin_return_address(0), id);
}

// As in rocprofv3, these act on the whole process, whichever thread they name.
RHPC_EXPORT int roctxProfilerPause(uint64_t thread) {
  if (!passing_on) Pause(__builtin_return_address(0));
  return PassOn<int>(Marker::kPause, __builtin_return_address(0), thread);
}

RHPC_EXPORT int roctxProfilerResume(uint64_t thread) {
  const int result = PassOn<int>(Marker::kResume, __builtin_return_address(0), thread);
  if (!passing_on) Resume(__builtin_return_address(0));
  return result;
}

void ReportMarker(Marker what, const char* text, uint64_t id) {
  if (passing_on) return;
  switch (what) {
    case Marker::kMark:
      return Mark(text, nullptr);
    case Marker::kPush:
      return static_cast<void>(Push(text, nullptr));
    case Marker::kPop:
      return static_cast<void>(Pop());
    case Marker::kStart:
      return StartRange(id, text, nullptr);
    case Marker::kStop:
      return StopRange(id);
    case Marker::kPause:
      return Pause(nullptr);
    case Marker::kResume:
      return Resume(nullptr);
  }
}

KeptText InnermostRange() {
  RangeStack* ranges = PerThread<RangeStack>::IfMade();
  return ranges ? ranges->Innermost() : 0;
}

}  // namespace rhpc::roctx
