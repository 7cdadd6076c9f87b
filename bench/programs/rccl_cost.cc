// rccl_cost CASE CALLS THREADS CORES: as call_cost.c, for RCCL and ROCTx calls into the stand-in libraries.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>
#include <vector>

#include "cores.h"
#include "rccl.h"
#include "roctx.h"

static double Nanoseconds(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1e9 + now.tv_nsec;
}

static std::atomic<long> callers_ns{0};

static void MakeCalls(const std::string& which, long calls, ncclComm_t comm) {
  float in = 1, out;
  if (which == "allreduce") {
    for (long i = 0; i < calls; i++) ncclAllReduce(&in, &out, 1, ncclFloat32, ncclSum, comm, nullptr);
  } else {
    for (long i = 0; i < calls; i++) roctxRangePushA("compute forces"), roctxRangePop();
  }
  callers_ns += Nanoseconds(CLOCK_THREAD_CPUTIME_ID);
}

int main(int count, char** arguments) {
  if (count != 5) return std::fputs("usage: rccl_cost allreduce|range CALLS THREADS CORES\n", stderr), 2;
  const long calls = std::atol(arguments[2]);
  std::vector<ncclComm_t> comms(std::atoi(arguments[3]));
  for (ncclComm_t& comm : comms) ncclCommInitAll(&comm, 1, nullptr);
  if (std::string(arguments[4]) == "spare") leave_other_cores_to_tool();
  const double wall = Nanoseconds(CLOCK_MONOTONIC), cpu = Nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
  std::vector<std::thread> threads;
  for (ncclComm_t comm : comms) threads.emplace_back(MakeCalls, arguments[1], calls / comms.size(), comm);
  for (std::thread& thread : threads) thread.join();
  std::printf("{\"wallNs\":%f,\"cpuNs\":%f,\"callerNs\":%f}\n", (Nanoseconds(CLOCK_MONOTONIC) - wall) / calls,
              (Nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) / calls, 1.0 * callers_ns / calls);
}
