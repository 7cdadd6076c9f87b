// CUPTI takes one subscriber, so the app's profiler is given ours, and gets the callbacks that it has asked for.
#include <atomic>
#include <utility>
#include <vector>

#include "cupti/back_end.h"

namespace rhpc::cupti {
namespace {

constexpr CUpti_CallbackDomain kSharedDomains[] = {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API,
                                                   CUPTI_CB_DOMAIN_RESOURCE};

struct Subscriber {
  CUpti_CallbackFunc callback;
  void* data;
};

CUpti_SubscriberHandle handle;
bool subscribed = false;
auto& own_callbacks = *new std::vector<CallbackId>();
// A callback may still be running when the app leaves, so none of these is freed.
std::atomic<const Subscriber*> app{nullptr};
std::atomic<bool> listening{false}, wanted_by_app[CUPTI_CB_DOMAIN_RESOURCE + 1][kCallbackIds];

// Null for a callback that only the app can have turned on.
std::atomic<bool>* WishOfApp(uint32_t domain, uint32_t id) {
  return domain < std::size(wanted_by_app) && id < kCallbackIds ? &wanted_by_app[domain][id] : nullptr;
}

void NoteWishes(uint32_t domain, bool wanted) {
  for (uint32_t id = 0; WishOfApp(domain, id); id++) *WishOfApp(domain, id) = wanted;
}

void NoteAllWishes(bool wanted) {
  for (const auto domain : kSharedDomains) NoteWishes(domain, wanted);
}

void Dispatch(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (listening) OnCallback(domain, id, data);
  const Subscriber* theirs = app;
  const std::atomic<bool>* wish = WishOfApp(domain, id);
  if (theirs && (!wish || *wish)) theirs->callback(theirs->data, domain, id, data);
}

void EnableOwn() {
  for (const auto& [domain, id] : own_callbacks) api.cuptiEnableCallback(1, handle, domain, id);
  ForgetOpenCalls();
}

CUptiResult SubscribeOnce() {
  if (subscribed) return CUPTI_SUCCESS;
  const CUptiResult result = api.cuptiSubscribe(&handle, Dispatch, nullptr);
  subscribed = result == CUPTI_SUCCESS;
  if (subscribed) EnableOwn();
  return result;
}

int SubscribeApp(const CuptiCall& call) {
  auto* given = call.PointerAt<CUpti_SubscriberHandle*>(0);
  if (!given) return CUPTI_ERROR_INVALID_PARAMETER;
  if (app) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  if (const CUptiResult result = SubscribeOnce()) return result;
  const auto callback = call.PointerAt<CUpti_CallbackFunc>(1);
  const CUpti_CallbackFunc deaf = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  app = new Subscriber{callback ? callback : deaf, call.PointerAt<void*>(2)};
  *given = handle;
  return CUPTI_SUCCESS;
}

int UnsubscribeApp(const CuptiCall& call) {
  if (!app || call.PointerAt<CUpti_SubscriberHandle>(0) != handle) return CUPTI_ERROR_INVALID_PARAMETER;
  app = nullptr;
  NoteAllWishes(false);
  api.cuptiEnableAllDomains(0, handle);
  EnableOwn();
  return CUPTI_SUCCESS;
}

}  // namespace

void Subscribe() {
  Check(SubscribeOnce());
  if (listening) return;
  own_callbacks = ChooseCallbacks();
  listening = true;
  EnableOwn();
}

void Unsubscribe() {
  if (std::exchange(subscribed, false)) api.cuptiUnsubscribe(handle);
  app = nullptr;
  NoteAllWishes(false);
}

std::optional<int> ShareSubscription(const CuptiCall& call) {
  const bool enable = call.NumberAt(0);
  std::atomic<bool>* wish = WishOfApp(call.NumberAt(2), call.NumberAt(3));
  switch (call.name) {
    case CuptiCall::cuptiSubscribe:
    case CuptiCall::cuptiSubscribe_v2:
      return SubscribeApp(call);
    case CuptiCall::cuptiUnsubscribe:
      return UnsubscribeApp(call);
    case CuptiCall::cuptiGetCallbackState: {
      const int result = call.PassOn();
      if (result == CUPTI_SUCCESS && wish && !*wish) *call.PointerAt<uint32_t*>(0) = 0;
      return result;
    }
    case CuptiCall::cuptiEnableCallback:
      if (wish) *wish = enable;
      break;
    case CuptiCall::cuptiEnableDomain:
      NoteWishes(call.NumberAt(2), enable);
      break;
    case CuptiCall::cuptiEnableAllDomains:
      NoteAllWishes(enable);
      break;
    default:
      return std::nullopt;
  }
  const int result = call.PassOn();
  if (!enable && subscribed) EnableOwn();
  return result;
}

}  // namespace rhpc::cupti
