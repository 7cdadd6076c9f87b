// The calls by which a profiler of the app's own takes CUPTI. The preloaded library stands in for them and hands each
// to the CUPTI back end, which has to share or give up what it holds. None has more than four arguments, and all are
// integers or pointers, so this needs no CUDA header.
//
// The first copy of CUPTI that a process uses keeps the driver for good, and any other then only gives errors. So all
// calls are led to one copy. Those after cuptiFinalize are listed for that alone.
#pragma once
#include <array>
#include <cstdint>

#define RHPC_CUPTI_CALLS(X)                 \
  X(cuptiSubscribe)                         \
  X(cuptiSubscribe_v2)                      \
  X(cuptiUnsubscribe)                       \
  X(cuptiEnableCallback)                    \
  X(cuptiEnableDomain)                      \
  X(cuptiEnableAllDomains)                  \
  X(cuptiGetCallbackState)                  \
  X(cuptiActivityRegisterCallbacks)         \
  X(cuptiActivityRegisterTimestampCallback) \
  X(cuptiActivitySetAttribute)              \
  X(cuptiActivityEnable)                    \
  X(cuptiActivityEnableAndDump)             \
  X(cuptiActivityEnableContext)             \
  X(cuptiActivityEnableDriverApi)           \
  X(cuptiActivityEnableRuntimeApi)          \
  X(cuptiActivityDisable)                   \
  X(cuptiActivityDisableContext)            \
  X(cuptiGetTimestamp)                      \
  X(cuptiProfilerInitialize)                \
  X(cuptiProfilerDeInitialize)              \
  X(cuptiFinalize)                          \
  X(cuptiActivityFlushAll)                  \
  X(cuptiActivityGetNextRecord)             \
  X(cuptiActivityGetNumDroppedRecords)      \
  X(cuptiActivityPushExternalCorrelationId) \
  X(cuptiActivityPopExternalCorrelationId)

namespace rhpc {

#define RHPC_TEXT(name) #name,
inline constexpr const char* kCuptiCallNames[] = {RHPC_CUPTI_CALLS(RHPC_TEXT)};
#undef RHPC_TEXT

struct CuptiCall {
#define RHPC_NAME(name) name,
  enum Name { RHPC_CUPTI_CALLS(RHPC_NAME) };
#undef RHPC_NAME

  Name name;
  void* real;
  std::array<uintptr_t, 4> arguments;

  int PassOn() const {
    const auto [first, second, third, fourth] = arguments;
    return reinterpret_cast<int (*)(uintptr_t, uintptr_t, uintptr_t, uintptr_t)>(real)(first, second, third, fourth);
  }

  template <typename Pointer>
  Pointer PointerAt(int place) const {
    return reinterpret_cast<Pointer>(arguments[place]);
  }

  uint32_t NumberAt(int place) const { return static_cast<uint32_t>(arguments[place]); }
};

// What the back end exports as `rocprof_hpc_cupti`.
struct CuptiBackEnd {
  // Gives the call's result.
  int (*take)(CuptiCall call);
  // The function `name` of the one copy, which is that of `found` if none is in use yet. Null if we use no CUPTI.
  void* (*look_up)(const char* name, const void* found);
};

}  // namespace rhpc
