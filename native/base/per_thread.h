// A thread's own T, made at its first use. Unlike a thread_local object it is still there for exit handlers.
#pragma once
#include <pthread.h>

namespace rhpc {

template <typename T>
class PerThread {
 public:
  static T& Get() { return instance_ ? *instance_ : Make(); }
  static T* IfMade() { return instance_; }

 private:
  __attribute__((noinline)) static T& Make() {
    static const pthread_key_t key = [] {
      pthread_key_t made;
      pthread_key_create(&made, [](void* instance) {
        instance_ = nullptr;
        delete static_cast<T*>(instance);
      });
      return made;
    }();
    instance_ = new T();
    pthread_setspecific(key, instance_);
    return *instance_;
  }

  static inline thread_local T* instance_ __attribute__((tls_model("initial-exec"))) = nullptr;
};

}  // namespace rhpc
