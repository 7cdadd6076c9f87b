// RCCL calls that the preloaded wrappers cannot see, as in a program that has linked RCCL statically. The host drops
// the calls that it has seen, and RCCL's calls to itself.
#include <type_traits>

#include "rccl_arguments.h"
#include "rocprofiler/back_end.h"
#include "rocprofiler/detour.h"
#include "rocprofiler/rccl_calls.h"

namespace rhpc::rocprofiler {
namespace {

const sdk::Domain* known;

template <size_t kPlace, typename... Parameters>
void Intercept(sdk::Table& table, const char* name, RcclArguments (*collect)(Parameters...)) {
  // Some builds of RCCL moved the later functions, which only an SDK that knows those functions checks for.
  if (known->Find(name) < 0) return;
  Detour<int(std::decay_t<Parameters>...)>::Install(table, kPlace, [=](auto proceed, auto&... parameters) {
    const RcclArguments arguments = collect(parameters...);
    if (arguments.made) NoteRcclInUse();
    int result = rccl::kSystemError;
    host->begin_rccl(name, &arguments);
    const Finally ending{[&] { host->end_rccl(result); }};
    return result = proceed();
  });
}

}  // namespace

void InterceptRccl() {
  known = new sdk::Domain("RCCL_API");
  if (!host->is_on("ROCPROF_RCCL_API_TRACE") || !known->exists()) return;
  EditTable<sdk::kRcclTable>("RCCL", [](sdk::Table& table) {
#define RHPC_INTERCEPT(function, place) Intercept<place>(table, #function, rccl::arguments_of::function);
    RHPC_RCCL_PLACES(RHPC_INTERCEPT)
    RHPC_LATER_RCCL_PLACES(RHPC_INTERCEPT)
  });
}

}  // namespace rhpc::rocprofiler
