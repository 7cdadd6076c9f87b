// The running function is inlined into its caller. Two more threads are idle for longer than either takes.
#include "planted.h"

#include <mpi.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace solver {

template <typename Real>
struct Mesh {
  [[gnu::always_inline]] void SlowRunning() {
    const double start = Now();
    SPIN(kRunningSeconds);
    running_seconds += Now() - start;
  }

  [[gnu::noinline]] void SlowBlocked(Real seconds) {
    const double start = Now();
    std::this_thread::sleep_for(std::chrono::duration<Real>(seconds));
    blocked_seconds += Now() - start;
  }

  [[gnu::noinline]] void Step(bool is_slow) {
    const double start = Now();
    if (is_slow) SlowRunning(), SlowBlocked(kBlockedShare * (Now() - start));
    steps_done++;
  }

  Real running_seconds = 0, blocked_seconds = 0;
  std::atomic<int> steps_done{0};
};

}  // namespace solver

[[gnu::noinline]] void Watch() {
  for (;;) std::this_thread::sleep_for(std::chrono::milliseconds(300));
}

// In two places, so that it does not pass for a watchdog.
[[gnu::noinline]] void AwaitWork() {
  std::mutex mutex;
  std::condition_variable work;
  for (std::unique_lock lock(mutex);;) {
    work.wait_for(lock, std::chrono::milliseconds(200));
    work.wait_for(lock, std::chrono::milliseconds(210));
  }
}

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::thread(Watch).detach();
  std::thread(AwaitWork).detach();
  solver::Mesh<double> mesh;
  MPI_Barrier(MPI_COMM_WORLD);
  for (int index = 0; index < kSteps; index++) {
    mesh.Step(rank == kSlowRank);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  if (rank == kSlowRank) printf("%f %f\n", mesh.running_seconds, mesh.blocked_seconds);
  return MPI_Finalize();
}
