#include "mpi/scratch.h"

#include <pthread.h>

namespace rhpc::mpi {

__thread Scratch* thread_scratch;

Scratch& MakeThreadScratch() {
  static const pthread_key_t key = [] {
    pthread_key_t made;
    pthread_key_create(&made, [](void* scratch) {
      delete static_cast<Scratch*>(scratch);
      thread_scratch = nullptr;
    });
    return made;
  }();
  pthread_setspecific(key, thread_scratch = new Scratch);
  return *thread_scratch;
}

}  // namespace rhpc::mpi
