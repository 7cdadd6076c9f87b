// A thread's own T, made at its first use. Unlike a thread_local object it is still there for exit handlers.
#pragma once
#include <pthread.h>

#include "base/allocation.h"

namespace rhpc {

template <typename T>
class PerThread {
 public:
  // Null if there is no memory for it.
  static T* Get() { return instance_ ? instance_ : Make(); }
  static T* IfMade() { return instance_; }

 private:
  __attribute__((noinline)) static T* Make() {
    static pthread_key_t key;
    static const bool has_key = pthread_key_create(&key, [](void* instance) {
                                  instance_ = nullptr;
                                  delete static_cast<T*>(instance);
                                }) == 0;
    if (IfMemoryAllows([] { instance_ = new T(); }) && has_key) pthread_setspecific(key, instance_);
    return instance_;
  }

  static inline thread_local T* instance_ __attribute__((tls_model("initial-exec"))) = nullptr;
};

}  // namespace rhpc
