#include "cupti/app_activity.h"

#include <atomic>
#include <ctime>
#include <set>

#include "cupti/back_end.h"

namespace rhpc::cupti {
namespace {

std::atomic<CUpti_BuffersCallbackRequestFunc> lend{nullptr};
std::atomic<CUpti_BuffersCallbackCompleteFunc> take_back{nullptr};
std::atomic<int> buffers_out{0};
CUpti_TimestampCallbackFunc clock = nullptr;

// What it has turned on: the call that does so, with the kind of record or the function's id.
auto& turned_on = *new std::set<std::pair<CuptiCall::Name, uint32_t>>();

void Lend(uint8_t** bytes, size_t* size, size_t* most_records) {
  lend.load()(bytes, size, most_records);
  if (*bytes && *size) buffers_out++;
}

void TakeBack(CUcontext context, uint32_t stream, uint8_t* bytes, size_t size, size_t filled) {
  take_back.load()(context, stream, bytes, size, filled);
  if (bytes) buffers_out--;
}

// CUPTI's own, which cannot be asked for again once another was given.
uint64_t DefaultClock() {
  timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

void Turn(bool on, CuptiCall::Name call, uint32_t which) {
  if (on) turned_on.emplace(call, which);
  if (!on) turned_on.erase({call, which});
}

}  // namespace

int MakeAppCall(const CuptiCall& call) {
  if (call.name != CuptiCall::cuptiActivityRegisterCallbacks || !call.arguments[0] || !call.arguments[1]) {
    return call.PassOn();
  }
  lend = call.PointerAt<CUpti_BuffersCallbackRequestFunc>(0);
  take_back = call.PointerAt<CUpti_BuffersCallbackCompleteFunc>(1);
  return api.cuptiActivityRegisterCallbacks(Lend, TakeBack);
}

void NoteAppCall(const CuptiCall& call) {
  switch (call.name) {
    case CuptiCall::cuptiActivityRegisterTimestampCallback:
      clock = call.PointerAt<CUpti_TimestampCallbackFunc>(0);
      return;
    case CuptiCall::cuptiActivityEnable:
    case CuptiCall::cuptiActivityEnableAndDump:
    case CuptiCall::cuptiActivityDisable:
      return Turn(call.name != CuptiCall::cuptiActivityDisable, CuptiCall::cuptiActivityEnable, call.NumberAt(0));
    case CuptiCall::cuptiActivityEnableContext:
    case CuptiCall::cuptiActivityDisableContext:
      return Turn(call.name == CuptiCall::cuptiActivityEnableContext, CuptiCall::cuptiActivityEnableContext,
                  call.NumberAt(1));
    case CuptiCall::cuptiActivityEnableDriverApi:
    case CuptiCall::cuptiActivityEnableRuntimeApi:
      return Turn(static_cast<uint8_t>(call.NumberAt(1)), call.name, call.NumberAt(0));
    case CuptiCall::cuptiProfilerInitialize:
    case CuptiCall::cuptiProfilerDeInitialize:
      return Turn(call.name == CuptiCall::cuptiProfilerInitialize, CuptiCall::cuptiProfilerInitialize, 0);
    case CuptiCall::cuptiFinalize:
      turned_on.clear();
      buffers_out = 0;
      return;
    default:
      return;
  }
}

bool DoesAppHoldActivity() { return !turned_on.empty() || buffers_out > 0; }

void RestoreAppActivity() {
  api.cuptiActivityRegisterTimestampCallback(clock ? clock : DefaultClock);
  if (lend) api.cuptiActivityRegisterCallbacks(Lend, TakeBack);
}

}  // namespace rhpc::cupti
