#include "rccl/call.h"

#include <numeric>

#include "base/per_thread.h"
#include "recorder/with_memory.h"

namespace rhpc::rccl {
namespace {

struct ReportedCall {
  std::optional<Call> call;
  std::optional<RcclArguments> poll;
};

}  // namespace

uint64_t VectorCount(const size_t* send_counts, const size_t* receive_counts, int members) {
  const auto sum = [members](const size_t* counts) {
    return counts ? std::accumulate(counts, counts + members, uint64_t{0}) : 0;
  };
  return std::max(sum(send_counts), sum(receive_counts));
}

// Polls leave no rows: watchdogs make them without end.
void AfterPoll(const RcclArguments& arguments, int result) {
  if (!any_non_blocking || result != kSuccess || !arguments.state || *arguments.state == kInProgress) return;
  NoteLaunchOver(arguments.communicator);
  CollectPendingHandles();
}

void AfterGroupOrNonBlockingCall(Role role, int result, int64_t link) {
  if (result == kInProgress) any_non_blocking = true;
  if (link && any_non_blocking) NoteLaunchReturned(link, result == kInProgress);
  if (EndsGroup(role)) CollectPendingHandles();
}

Creation* BeginCreation(Symbol symbol, const RcclArguments& arguments, const void* caller, const void* site) {
  Creation* creation = nullptr;
  WithMemory([&] { creation = new Creation(symbol, arguments, caller, site); });
  return creation;
}

void PostCreation(ThreadLog& log, Event event, std::unique_ptr<Creation> creation, int result) {
  if (!creation) return;
  WithMemory([&] {
    creation->Finish(result, result == kSuccess && !this_thread.groups);
    std::vector<Communicator*> further;
    if (event.communicator) further.assign(creation->counted_on().begin() + 1, creation->counted_on().end());
    if (creation->split_off()) further.push_back(creation->split_off());
    log.Post(event, {reinterpret_cast<const char*>(further.data()), further.size() * sizeof(Communicator*)});
  });
}

void BeginReportedCall(const char* function, const RcclArguments* arguments) {
  if (this_thread.depth++) return;
  const auto named = [function](const char* symbol) { return std::strcmp(symbol, function) == 0; };
  const size_t symbol = std::find_if(kSymbols, kSymbols + std::size(kFunctions), named) - kSymbols;
  if (symbol == std::size(kFunctions)) return;
  ReportedCall* reported = PerThread<ReportedCall>::Get();
  if (!reported) return;
  if (kFunctions[symbol].role == Role::kPoll) {
    reported->poll = *arguments;
  } else if (ThreadLog* log = LogForRccl()) {
    reported->call.emplace(*log, static_cast<Symbol>(symbol), *arguments, nullptr);
  }
}

void EndReportedCall(int result) {
  if (!this_thread.depth) return;
  if (ReportedCall* reported = this_thread.depth == 1 ? PerThread<ReportedCall>::IfMade() : nullptr) {
    if (reported->call) reported->call->End(result);
    if (reported->poll) AfterPoll(*reported->poll, result);
    reported->call.reset();
    reported->poll.reset();
  }
  this_thread.depth--;
}

}  // namespace rhpc::rccl
