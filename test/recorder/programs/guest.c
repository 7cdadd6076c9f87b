// An app that uses ROCTx from several threads, and exports a zstd and a C++ runtime of its own that fit no one else.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "roctx.h"

#ifdef OWN_LIBRARIES
#define UNFIT(name) \
  void name(void) { abort(); }
UNFIT(ZSTD_createCCtx)
UNFIT(ZSTD_compress2)
UNFIT(ZSTD_compressBound)
UNFIT(ZSTD_isError)
UNFIT(_Znwm)
UNFIT(_ZdlPv)
UNFIT(_ZdlPvm)
UNFIT(__cxa_guard_acquire)
UNFIT(_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_appendEPKcm)
#endif

enum { kThreads = 4, kSteps = 3000 };

static void* mark(void* thread) {
  char name[700];
  // Nothing but time orders a later thread after the one that started the recorder.
  usleep((long)thread * 30000);
  for (int step = 0; step < kSteps; step++) {
    snprintf(name, sizeof name, "%0*d", step % 50 ? 4 : 600, step % 100);
    roctxRangePushA(name);
    roctxMarkA(name);
    roctxRangeStop(roctxRangeStartA(name));
    roctxRangePop();
    if (step % 1000 == 0) roctxProfilerResume(0), usleep(1000);
  }
  return thread;
}

int main(void) {
  for (int round = 0; round < 2; round++) {
    pthread_t threads[kThreads];
    for (long i = 0; i < kThreads; i++) pthread_create(&threads[i], NULL, mark, (void*)i);
    for (int i = 0; i < kThreads; i++) pthread_join(threads[i], NULL);
  }
  printf("%d events\n", 2 * kThreads * kSteps * 3);
}
