// NCCL in graphs, on the stand-ins for CUDA and RCCL. The argument names the program. Ranks come from RANK and
// WORLD_SIZE. Each all-reduce of the tour has a count of its own.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <string>

#include "rccl.h"
#include "stand_in.h"

const int rank = atoi(getenv("RANK")), size = atoi(getenv("WORLD_SIZE"));
float in[64], out[64];
char streams[2];
ncclComm_t world, half;

#define ALL_REDUCE(count, comm, stream) ncclAllReduce(in, out, count, ncclFloat32, ncclSum, comm, streams + stream)

void Compute(const char* symbol, int microseconds = 0) {
  StandInLaunch(symbol, streams, [=] { usleep(microseconds); });
}

template <typename Work>
StandInGraph* Capture(Work work) {
  StandInBeginCapture(streams);
  work();
  return StandInEndCapture(streams);
}

// As PyTorch does, it destroys the graph at once.
StandInGraph* Instantiate(StandInGraph* graph) {
  StandInGraph* executable = StandInInstantiate(graph);
  StandInDestroy(graph);
  return executable;
}

void Tour() {
  StandInGraph* layers = Instantiate(Capture([] {
    Compute("gemm");
    ALL_REDUCE(1, world, 0);
    ALL_REDUCE(2, half, 1);
    ALL_REDUCE(3, world, 0);
  }));
  StandInGraph* ring = Instantiate(Capture([] {
    ncclGroupStart();
    ncclSend(in, 10, ncclFloat32, (rank + 1) % size, world, streams);
    ncclRecv(out, 10, ncclFloat32, (rank + size - 1) % size, world, streams);
    ALL_REDUCE(4, half, 1);
    ncclGroupEnd();
  }));
  for (int step = 0; step < 3; step++) {
    StandInLaunch(layers);
    ALL_REDUCE(5, world, 0);
    StandInLaunch(ring);
  }
  StandInUpdate(layers, Capture([] {
                  Compute("gemm");
                  ALL_REDUCE(6, world, 0);
                  ALL_REDUCE(7, half, 1);
                  ALL_REDUCE(8, world, 0);
                }));
  StandInLaunch(layers);

  // These two take the handles of graphs that held operations.
  StandInDestroy(ring);
  StandInGraph* parent = Capture([] { Compute("gemm"); });
  StandInDestroy(layers);
  StandInLaunch(StandInInstantiate(parent));

  void* node = StandInAddChild(parent, Capture([] { ALL_REDUCE(9, world, 0); }));
  StandInGraph* nested = Instantiate(parent);
  StandInLaunch(nested);
  StandInReplaceChild(nested, node, Capture([] { ALL_REDUCE(10, world, 0); }));
  StandInLaunch(nested);
}

// So many steps of two layers. Rank 1's first kernel takes so much longer.
void Serve(int steps, int late_us) {
  StandInGraph* step = Instantiate(Capture([=] {
    Compute("attention", 10'000 + (rank == 1 ? late_us : 0));
    ALL_REDUCE(1, world, 0);
    Compute("gemm", 10'000);
    ALL_REDUCE(2, world, 0);
  }));
  while (steps-- > 0) StandInLaunch(step);
}

// What comes before and beside the graph's second `layer` has ended, or has never run.
void StopInGraph() {
  static int layers = 0;
  const auto layer = [] { StandInLaunch("layer", streams, [] { ++layers == 4 && raise(SIGTERM); }); };
  StandInGraph* step = Instantiate(Capture([=] { layer(), Compute("gemm"), layer(), Compute("norm"); }));
  Capture([] { Compute("unused"); });
  for (;;) StandInLaunch(step);
}

void StopAfterCapture() {
  StandInLaunch(Instantiate(Capture([] { Compute("gemm"), ALL_REDUCE(1, world, 0); })));
  Capture([] { Compute("unused"); });
  raise(SIGTERM);
}

int main(int, char** arguments) {
  StandInStart();
  standInRcclOnLaunch([](void* stream, void (*kernel)(void*), void* work) {
    // The name tells a test which communicator the kernel really served.
    StandInLaunch(stream == streams ? "ncclDevKernel_world" : "ncclDevKernel_half", stream, [=] { kernel(work); });
  });
  ncclCommInitRank(&world, size, {"world"}, rank);
  ncclCommSplit(world, rank / 2, rank, &half, nullptr);
  const std::map<std::string, void (*)()> programs = {
      {"tour", Tour},
      {"healthy", [] { Serve(100, 0); }},
      {"late", [] { Serve(100, 10'000); }},
      {"endless", [] { Serve(1 << 30, 0); }},
      {"stuck", [] { Serve(10, 0), Serve(1, 1 << 30); }},
      {"terminated", [] { StandInLaunch("spin", streams, [] { raise(SIGTERM); }); }},
      {"in-graph", StopInGraph},
      {"idle", StopAfterCapture},
      {"nameless", [] { StandInLaunch(reinterpret_cast<const char*>(8), streams, [] { raise(SIGTERM); }); }},
  };
  programs.at(arguments[1])();
}
