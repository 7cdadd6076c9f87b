// ROCTx calls that reach the SDK's own ROCTx library. The host drops those that the preloaded wrappers have seen.
#include "rocprofiler/back_end.h"
#include "rocprofiler/detour.h"

namespace rhpc::rocprofiler {
namespace {

void InterceptRanges(sdk::Table& table) {
  Detour<void(const char*)>::Install(table, sdk::kMarkPlace, [](auto proceed, const char* text) {
    host->marker(Marker::kMark, text, 0);
    proceed();
  });
  Detour<int(const char*)>::Install(table, sdk::kPushPlace, [](auto proceed, const char* text) {
    host->marker(Marker::kPush, text, 0);
    return proceed();
  });
  Detour<int()>::Install(table, sdk::kPopPlace, [](auto proceed) {
    host->marker(Marker::kPop, nullptr, 0);
    return proceed();
  });
  Detour<uint64_t(const char*)>::Install(table, sdk::kStartPlace, [](auto proceed, const char* text) {
    const uint64_t id = proceed();
    host->marker(Marker::kStart, text, id);
    return id;
  });
  Detour<void(uint64_t)>::Install(table, sdk::kStopPlace, [](auto proceed, uint64_t id) {
    host->marker(Marker::kStop, nullptr, id);
    proceed();
  });
}

template <Marker kWhat>
void InterceptControl(sdk::Table& table, size_t place) {
  Detour<int(uint64_t)>::Install(table, place, [](auto proceed, uint64_t) {
    host->marker(kWhat, nullptr, 0);
    return proceed();
  });
}

}  // namespace

void InterceptMarkers() {
  EditTable<sdk::kMarkerControlTable>("ROCTx", [](sdk::Table& table) {
    InterceptControl<Marker::kPause>(table, sdk::kPausePlace);
    InterceptControl<Marker::kResume>(table, sdk::kResumePlace);
  });
  if (host->is_on("ROCPROF_MARKER_API_TRACE") || host->is_on("ROCPROF_KERNEL_RENAME")) {
    EditTable<sdk::kMarkerTable>("ROCTx", InterceptRanges);
  }
}

}  // namespace rhpc::rocprofiler
