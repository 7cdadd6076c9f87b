// RCCL programs for the stand-in, chosen by name. Ranks come from RANK and WORLD_SIZE, and share STAND_IN_RCCL_DIR.
#include <sys/resource.h>

#include <cfenv>
#include <cstring>
#include <map>
#include <string>

#include "rccl.h"
#include "roctx.h"

using Stream = void*;
const int rank = atoi(getenv("RANK")), size = atoi(getenv("WORLD_SIZE"));
float in[4096], out[4096];
Stream streams[2] = {in, out};

ncclUniqueId SharedId() {
  static int made = 0;
  return {{static_cast<char>('a' + made++)}};
}

void Synchronize() {}

#include "tour.h"

ncclComm_t World() {
  ncclComm_t world;
  Check(ncclCommInitRank(&world, size, SharedId(), rank));
  return world;
}

void Sum() {
  in[0] = rank + 1;
  AllReduce(World(), 1);
  printf("%g\n", out[0]);
}

// RCCL's ranks run against the job's, and the job's rank 1 is late.
void Late() {
  ncclComm_t comm;
  Check(ncclCommInitRank(&comm, size, SharedId(), size - 1 - rank));
  for (int step = 0; step < 12; step++) {
    if (rank == 1) usleep(40'000);
    AllReduce(comm, 256);
  }
}

void SeveralGpus() {
  ncclComm_t comms[2];
  Check(ncclCommInitAll(comms, 2, nullptr));
  Check(ncclGroupStart());
  for (int gpu : {0, 1}) AllReduce(comms[gpu], 5, streams[gpu]);
  Check(ncclGroupEnd());
  const auto steps = [&](int gpu) {
    for (int step = 0; step < 20; step++) {
      Check(ncclAllReduce(in, out + 64 * gpu, 6, ncclFloat32, ncclSum, comms[gpu], streams[gpu]));
    }
  };
  std::thread other(steps, 1);
  steps(0);
  other.join();
}

void Vector() {
  const size_t counts[2][2] = {{1, 2}, {30, 4}}, received[] = {counts[0][rank], counts[1][rank]}, offsets[] = {0, 64};
  Check(ncclAllToAllv(in, counts[rank], offsets, out, received, offsets, ncclInt32, World(), streams[0]));
}

void Errors() {
  ncclComm_t world = World();
  printf("%d ", ncclAllReduce(in, out, 1, ncclFloat32, ncclSum, nullptr, nullptr));
  printf("%d ", ncclBroadcast(in, out, 1, ncclFloat32, size, world, nullptr));
  printf("%d ", ncclCommInitRank(nullptr, size, SharedId(), rank));
  printf("%d\n", ncclGroupEnd());
  AllReduce(world, 1);
}

void Paused() {
  ncclComm_t world = World();
  if (rank == 0) roctxProfilerPause(0);
  AllReduce(world, 1);
  if (rank == 0) roctxProfilerResume(0);
  roctxRangePushA("step");
  AllReduce(world, 2);
  roctxRangePop();
}

// Rank 1 never enters the first collective of a split communicator.
void Hang() {
  ncclComm_t child;
  Check(ncclCommSplit(World(), 0, rank, &child, nullptr));
  if (rank == 1) pause();
  AllReduce(child, 7);
}

void Flags() {
  std::feclearexcept(FE_ALL_EXCEPT);
  for (int i = 0; i < 20; i++) AllReduce(World(), 0);
  printf("%d\n", std::fetestexcept(FE_ALL_EXCEPT));
}

// The recorder remembers each attempt, and the library none.
void Starved() {
  ncclComm_t world = World(), refused;
  printf("refused ");
  const rlimit no_more{0, 0};
  setrlimit(RLIMIT_AS, &no_more);
  int count = 0;
  for (int i = 1; i <= 200'000; i++) count += ncclCommInitRank(&refused, 1, ncclUniqueId{}, i) != ncclSuccess;
  AllReduce(world, 1);
  printf("%d\n", count);
}

extern "C" void Run(const char* name) {
  const std::map<std::string, void (*)()> programs = {
      {"tour", Tour},     {"sum", Sum},        {"late", Late},     {"several-gpus", SeveralGpus},
      {"vector", Vector}, {"errors", Errors},  {"paused", Paused}, {"hang", Hang},
      {"flags", Flags},   {"starved", Starved}};
  programs.at(name)();
}

int main(int, char** arguments) { Run(arguments[1]); }
