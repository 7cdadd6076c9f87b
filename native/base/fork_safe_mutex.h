// A mutex that a forked child never inherits locked. There is one for each Tag. Take no other lock while holding it.
#pragma once
#include <pthread.h>
#include <unistd.h>

#include <mutex>

namespace rhpc {

template <typename Tag>
std::mutex& ForkSafeMutex() {
  static std::mutex mutex;
  const auto unlock = [] { mutex.unlock(); };
  [[maybe_unused]] static const int once = pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  return mutex;
}

// The collector never waits long for a lock: a thread that forks or has crashed may hold it, and be waiting in turn.
template <typename Tag, typename Work>
void IfLockComesFree(Work work) {
  std::unique_lock lock(ForkSafeMutex<Tag>(), std::try_to_lock);
  for (int tries = 0; !lock && tries < 50 && !lock.try_lock(); tries++) usleep(100);
  if (lock) work();
}

}  // namespace rhpc
