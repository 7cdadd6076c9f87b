// What happens around an RCCL call, whether a wrapper makes it or a back end reports it. RCCL calls its own public
// functions, so only a thread's outermost call counts.
#pragma once
#include <algorithm>
#include <iterator>
#include <memory>

#include "rccl/captures.h"
#include "rccl/event.h"
#include "rccl/library.h"
#include "rccl/link.h"
#include "sampling/call_paths.h"

namespace rhpc::rccl {

// The calling thread's log, or null if RCCL calls are not recorded.
inline ThreadLog* LogForRccl() {
  static const bool on = IsOn("ROCPROF_RCCL_API_TRACE");
  return on ? ThreadLog::Current() : nullptr;
}

uint64_t VectorCount(const size_t* send_counts, const size_t* receive_counts, int members);
void AfterPoll(const RcclArguments& arguments, int result);
[[gnu::cold]] void AfterGroupOrNonBlockingCall(Role role, int result, int64_t link);
// Null if there is no memory.
Creation* BeginCreation(Symbol symbol, const RcclArguments& arguments, const void* caller, const void* site);
void PostCreation(ThreadLog& log, Event event, std::unique_ptr<Creation> creation, int result);

// Inlined into each wrapper, where the role is a constant and all but its own branch falls away. Nothing that is
// frequent takes the address of this object or of the arguments, so that they can stay in registers.
class Call {
 public:
  // `site` is the return address, or null.
  __attribute__((always_inline)) Call(ThreadLog& log, Symbol symbol, const RcclArguments& arguments, const void* site)
      : log_(log), function_(kFunctions[symbol]), event_{} {
    event_.symbol = symbol;
    event_.site = site ? SiteWithPath(site, __builtin_frame_address(0)) : SiteOfReportedCall();
    if (MovesData(function_.role)) {
      BeginOperation(arguments, site);
    } else if (MakesCommunicator(function_.role)) {
      creation_ = BeginCreation(symbol, arguments, site, event_.site);
      if (creation_ && !creation_->counted_on().empty()) event_.communicator = creation_->counted_on().front();
    } else if (function_.role == Role::kPut) {
      SetSize(arguments.count, arguments.datatype);
    } else if (EndsGroup(function_.role)) {
      if (this_thread.groups == 1) event_.link = this_thread.link;
    } else if (function_.role == Role::kDestroy) {
      ForgetCommunicator(arguments.communicator);
      NoteLaunchOver(arguments.communicator);
    }
    event_.start = Now();
    open_ = log.Open(Event(event_));
  }

  __attribute__((always_inline)) void End(int result) {
    event_.end = Now();
    log_.Close(open_);
    if (__builtin_expect(!Accepted(result), false)) event_.communicator = nullptr, event_.count = 0;
    ThreadState& thread = this_thread;
    const Role role = function_.role;
    if (MakesCommunicator(role)) {
      PostCreation(log_, event_, std::unique_ptr<Creation>(creation_), result);
    } else {
      log_.Post(Event(event_));
    }
    if (role == Role::kGroupStart && Accepted(result)) thread.groups++;
    if (EndsGroup(role) && thread.groups) thread.groups--;
    if (thread.groups) return;
    if (EndsGroup(role) || result == kInProgress || any_non_blocking.load(std::memory_order_relaxed)) {
      AfterGroupOrNonBlockingCall(role, result, thread.link);
    }
    thread.link = 0;
  }

 private:
  __attribute__((always_inline)) void BeginOperation(const RcclArguments& arguments, const void* site) {
    ThreadState& thread = this_thread;
    const uint64_t epoch = handle_epoch.load(std::memory_order_relaxed);
    if (__builtin_expect(
            thread.handle != arguments.communicator || thread.handle_epoch != epoch || !thread.communicator, false)) {
      thread.communicator = FindCommunicator(arguments.communicator, site);
      thread.handle = arguments.communicator;
      thread.handle_epoch = epoch;
    }
    if (!thread.link) thread.link = NewLinks(thread, 1);
    if (any_non_blocking.load(std::memory_order_relaxed)) AnnounceLaunch(arguments.communicator, thread.link);
    event_.communicator = thread.communicator;
    event_.link = thread.link;
    event_.stream = arguments.stream;
    event_.groups = thread.groups;
    SetSize(function_.vector && thread.communicator
                ? VectorCount(arguments.send_counts, arguments.receive_counts, thread.communicator->size)
                : arguments.count,
            arguments.datatype);
    event_.peer = arguments.peer;
    event_.reduction = std::min<unsigned>(arguments.reduction, std::size(kReductions) - 1);
    if (__builtin_expect(capture_hook.load(std::memory_order_relaxed) != nullptr, false) && IsCaptured(event_)) {
      event_.communicator = nullptr;
    }
  }

  __attribute__((always_inline)) void SetSize(uint64_t count, int datatype) {
    event_.count = count;
    event_.datatype = std::min<unsigned>(datatype, std::size(kDatatypes));
  }

  ThreadLog& log_;
  const Function& function_;
  Event event_;
  ThreadLog::Mark open_;
  Creation* creation_ = nullptr;  // a destructor here would need our address
};

template <Symbol kSymbol, typename... Parameters>
__attribute__((always_inline)) inline int Wrap(const RcclArguments& arguments, const void* site,
                                               Parameters... parameters) {
  const auto real = reinterpret_cast<int (*)(Parameters...)>(library.Find(kSymbol, site));
  if (!real) return kSystemError;
  if (__builtin_expect(this_thread.depth, false)) return real(parameters...);
  struct Inside {
    Inside() { this_thread.depth++; }
    ~Inside() { this_thread.depth--; }
  } inside;
  if constexpr (kFunctions[kSymbol].role == Role::kPoll) {
    const int result = real(parameters...);
    AfterPoll(arguments, result);
    return result;
  }
  ThreadLog* log = LogForRccl();
  if (__builtin_expect(!log, false)) return real(parameters...);
  Call call(*log, kSymbol, arguments, site);
  const int result = real(parameters...);
  call.End(result);
  return result;
}

// Host::begin_rccl and Host::end_rccl.
void BeginReportedCall(const char* function, const RcclArguments* arguments);
void EndReportedCall(int result);

}  // namespace rhpc::rccl
