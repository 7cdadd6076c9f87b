// The least that any tool must ask of CUPTI to see launches, kernels and copies. It throws the records away.
#include <cupti.h>

#include <cstdlib>

extern "C" int InitializeInjection() {
  CUpti_SubscriberHandle subscriber;
  cuptiSubscribe(
      &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
  cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
  cuptiActivityRegisterCallbacks(
      [](uint8_t** bytes, size_t* size, size_t* most_records) {
        *bytes = static_cast<uint8_t*>(std::malloc(*size = 64 << 10));
        *most_records = 0;
      },
      [](CUcontext, uint32_t, uint8_t* bytes, size_t, size_t) { std::free(bytes); });
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY);
  return 1;
}
