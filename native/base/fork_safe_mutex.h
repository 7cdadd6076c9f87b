// A mutex that a forked child never inherits locked. There is one for each Tag. Take no other lock while holding it.
#pragma once
#include <pthread.h>

#include <mutex>

namespace rhpc {

template <typename Tag>
std::mutex& ForkSafeMutex() {
  static std::mutex mutex;
  const auto unlock = [] { mutex.unlock(); };
  [[maybe_unused]] static const int once = pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  return mutex;
}

}  // namespace rhpc
