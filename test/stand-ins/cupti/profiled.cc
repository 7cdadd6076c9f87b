// A program with a profiler of its own, which uses CUPTI as PyTorch's does. Each argument is a step, or else a
// kernel to launch.
#include <cupti.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <map>
#include <string>

#include "stand_in.h"

static void Check(CUptiResult result) {
  if (result != CUPTI_SUCCESS) printf("CUPTI answered %d\n", result);
}

static void Lend(uint8_t** bytes, size_t* size, size_t*) { *bytes = static_cast<uint8_t*>(calloc(1, *size = 8192)); }

static void TakeBack(CUcontext, uint32_t, uint8_t* bytes, size_t, size_t filled) {
  for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(bytes, filled, &record) == CUPTI_SUCCESS;) {
    const auto& kernel = *reinterpret_cast<CUpti_ActivityKernel9*>(record);
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) puts("a record that was not asked for");
    const bool on_time = std::abs(static_cast<long>(kernel.start / 1'000'000'000) - time(nullptr)) < 100;
    printf("kernel %s%s\n", kernel.name, on_time ? "" : " on another clock");
  }
}

static void Hear(void* data, CUpti_CallbackDomain, CUpti_CallbackId id, const void*) {
  printf("%s heard call %u\n", static_cast<char*>(data), id);
}

int main(int count, char** words) {
  constexpr CUpti_CallbackId kCopy = 2;
  static char name[] = "the profiler";
  CUpti_SubscriberHandle subscriber;
  const std::map<std::string, std::function<void()>> steps = {
      {"init", StandInStart},
      {"copy", [] { StandInUpload(8); }},
      {"subscribe", [&] { Check(cuptiSubscribe(&subscriber, Hear, name)); }},
      {"hear-copies", [&] { Check(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, kCopy)); }},
      {"hear-nothing", [&] { Check(cuptiEnableAllDomains(0, subscriber)); }},
      {"unsubscribe", [&] { Check(cuptiUnsubscribe(subscriber)); }},
      {"register", [] { Check(cuptiActivityRegisterCallbacks(Lend, TakeBack)); }},
      {"on", [] { Check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)); }},
      {"off", [] { Check(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)); }},
      {"collect", [] { Check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)); }},
      {"finalize", [] { Check(cuptiFinalize()); }},
      {"on-by-other-copy",
       [] {
         void* enable = dlsym(dlopen(getenv("OTHER_CUPTI"), RTLD_LAZY), "cuptiActivityEnable");
         Check(reinterpret_cast<decltype(&cuptiActivityEnable)>(enable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
       }},
      {"linger", [] { sleep(2); }},
      {"await-return",
       [] {
         while (getenv("CUDA_INJECTION64_PATH") && !StandInRecordsKernels()) usleep(1000);
       }},
  };
  for (char** word = words + 1; word < words + count; word++) {
    steps.count(*word) ? steps.at (*word)() : StandInLaunch(*word, true);
  }
}
