// Steps into the dispatch tables of HIP, RCCL and ROCTx, which the SDK lets a tool edit.
//
// The SDK's tracing service keeps memory for each call that it reports, and so cannot stay on for a long run. A detour
// costs none, and carries the calls that must never be missed.
#pragma once
#include <atomic>
#include <string>

#include "rocprofiler/sdk.h"

namespace rhpc::rocprofiler {

// `edit` gets the table when its library starts, and again when another tool joins late. A detour leads to one
// library, so a second copy of it in the process is left alone.
template <int kKind>
void EditTable(const std::string& library, void (*edit)(sdk::Table&)) {
  const auto receive = [](int, uint64_t, uint64_t, void** tables, uint64_t, void* edit) {
    static const void* const first = tables[0];
    if (tables[0] == first) reinterpret_cast<void (*)(sdk::Table&)>(edit)(*static_cast<sdk::Table*>(tables[0]));
  };
  sdk::Check(sdk::api.at_intercept_table_registration(receive, kKind, reinterpret_cast<void*>(edit)),
             "asking for the table of " + library);
}

// Null if the table is too old to have that place.
inline void* EntryOf(const sdk::Table& table, size_t place) {
  return offsetof(sdk::Table, functions) + (place + 1) * sizeof(void*) <= table.size ? table.functions[place] : nullptr;
}

template <typename Function>
struct Detour;

template <typename Result, typename... Parameters>
struct Detour<Result(Parameters...)> {
  // The function becomes `around(proceed, parameters...)`, where `proceed()` makes the call. Each place needs an
  // `around` of a type of its own, such as a lambda's.
  template <typename Around>
  static void Install(sdk::Table& table, size_t place, Around around) {
    using Function = Result (*)(Parameters...);
    static const Around kept = around;
    static std::atomic<Function> next;
    const Function ours = [](Parameters... parameters) -> Result {
      return kept([&] { return next.load()(parameters...); }, parameters...);
    };
    const auto theirs = reinterpret_cast<Function>(EntryOf(table, place));
    if (!theirs || theirs == ours) return;
    next = theirs;
    table.functions[place] = reinterpret_cast<void*>(ours);
  }
};

// Runs `step` when the scope ends, also if an exception passes through.
template <typename Step>
struct Finally {
  Step step;
  ~Finally() { step(); }
};

template <typename Step>
Finally(Step) -> Finally<Step>;

}  // namespace rhpc::rocprofiler
