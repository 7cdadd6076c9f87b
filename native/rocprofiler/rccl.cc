// RCCL calls that the preloaded wrappers cannot see, as in a program that has linked RCCL statically.
//
// They are taken from RCCL's dispatch table, which the SDK lets a tool edit, and not from its tracing service. That
// keeps memory for each call that it reports, and would report every poll, and the 2N sends and receives that RCCL
// makes of an all-to-all. The host drops the calls that it has seen, and RCCL's calls to itself.
#include <atomic>
#include <type_traits>

#include "rccl_arguments.h"
#include "rocprofiler/back_end.h"
#include "rocprofiler/rccl_calls.h"

namespace rhpc::rocprofiler {
namespace {

template <auto kCollect>
class Interceptor;

template <typename... Parameters, RcclArguments (*kCollect)(Parameters...)>
class Interceptor<kCollect> {
 public:
  // The SDK hands a table over again when another tool joins late. Our function may still be in it.
  static void Install(void*& entry, const char* name) {
    void* const ours = reinterpret_cast<void*>(Call);
    if (!entry || entry == ours) return;
    name_ = name;
    next_ = reinterpret_cast<Function>(entry);
    entry = ours;
  }

 private:
  using Function = int (*)(std::decay_t<Parameters>...);

  static int Call(std::decay_t<Parameters>... parameters) {
    const RcclArguments arguments = kCollect(parameters...);
    if (arguments.made) NoteRcclInUse();
    host->begin_rccl(name_, &arguments);
    struct Ending {
      int result = rccl::kSystemError;  // if an exception passes through
      ~Ending() { host->end_rccl(result); }
    } ending;
    return ending.result = next_.load()(parameters...);
  }

  static inline const char* name_;
  static inline std::atomic<Function> next_;
};

void Intercept(int, uint64_t, uint64_t, void** tables, uint64_t, void* known) noexcept {
  auto& table = *static_cast<sdk::RcclTable*>(tables[0]);
  // Each interceptor leads to one library, so a second RCCL in the process is left to the preloaded wrappers.
  static const sdk::RcclTable* const first = &table;
  if (&table != first) return;
  const size_t places = (table.size - offsetof(sdk::RcclTable, functions)) / sizeof(void*);
  // Some builds of RCCL moved the later functions, which only an SDK that knows those functions checks for.
#define RHPC_INTERCEPT(function, place)                                                    \
  if (place < places && static_cast<const sdk::Domain*>(known)->Find(#function) >= 0) {    \
    Interceptor<rccl::arguments_of::function>::Install(table.functions[place], #function); \
  }
  RHPC_RCCL_PLACES(RHPC_INTERCEPT)
  RHPC_LATER_RCCL_PLACES(RHPC_INTERCEPT)
}

}  // namespace

void InterceptRccl() {
  const sdk::Domain known("RCCL_API");
  if (!host->is_on("ROCPROF_RCCL_API_TRACE") || !known.exists()) return;
  sdk::Check(sdk::api.at_intercept_table_registration(Intercept, sdk::kRcclTable, new sdk::Domain(known)),
             "asking for RCCL's table");
}

}  // namespace rhpc::rocprofiler
