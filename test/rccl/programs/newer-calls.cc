// Named communicators, simulated groups and puts on the stand-in, on two ranks.
#include <cstdlib>
#include <memory>
#include <string>

#include "rccl.h"

const int rank = atoi(getenv("RANK"));
float in[64], out[64];

void Check(ncclResult_t result) {
  if (result != ncclSuccess) exit(10 + result);
}

ncclUniqueId NextId() {
  static char made = 'a';
  return {{made++}};
}

void AllReduce(ncclComm_t comm, size_t count) { Check(ncclAllReduce(in, out, count, ncclFloat32, ncclSum, comm, in)); }

// A stand-in for PyTorch's class, with the members that bear on its name.
namespace c10d {
struct ProcessGroupNCCL {
  struct Options {
    virtual ~Options() = default;
    std::string backend = "nccl";
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  };

  explicit ProcessGroupNCCL(const char* prefix) : log_prefix(prefix) {}
  virtual ~ProcessGroupNCCL() = default;

  [[gnu::noinline]] void Connect() {
    Check(ncclCommInitRankConfig(&comm, 2, NextId(), rank, &options->config));
    AllReduce(comm, log_prefix.size());
  }

  std::string log_prefix;
  std::unique_ptr<Options> options = std::make_unique<Options>();
  ncclComm_t comm = nullptr;
};
}  // namespace c10d

void Names(const char* name) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.commName = name;
  ncclComm_t named, split, older;
  Check(ncclCommInitRankConfig(&named, 2, NextId(), rank, &config));
  AllReduce(named, 1);
  config.commName = "own";
  Check(ncclCommSplit(named, rank, 0, &split, &config));
  AllReduce(split, 2);
  config.size = offsetof(ncclConfig_t, commName);
  Check(ncclCommInitRankConfig(&older, 2, NextId(), rank, &config));  // the line of `older`
  AllReduce(older, 3);

  using Group = c10d::ProcessGroupNCCL;
  Group* volatile groups[] = {new Group("[PG ID 0 PG GUID 0(default_pg) Rank 0] "),
                              new Group("[PG ID 1 PG GUID 1(mesh (tp)) Rank 0] "),
                              new Group("[PG ID 2 PG GUID 2 Rank 0] ")};
  for (Group* group : groups) group->Connect();
}

// Rank 0 alone asks how long a group would take.
void Simulates(int collectives) {
  ncclComm_t comm;
  Check(ncclCommInitRank(&comm, 2, NextId(), rank));
  for (const bool simulated : {false, true, false}) {
    if (simulated && rank != 0) continue;
    Check(ncclGroupStart());
    for (int i = 0; i < (simulated ? collectives : 1); i++) AllReduce(comm, simulated ? 50 : 1);
    Check(ncclSend(in, 1, ncclFloat32, 1 - rank, comm, in));
    Check(ncclRecv(out + 60, 1, ncclFloat32, 1 - rank, comm, in));
    Check(simulated ? ncclGroupSimulateEnd(nullptr) : ncclGroupEnd());
  }
}

void Puts() {
  ncclComm_t comm;
  void* window;
  Check(ncclCommInitRank(&comm, 2, NextId(), rank));
  Check(ncclCommWindowRegister(comm, out, sizeof out, &window, 0));
  Check(ncclPutSignal(in, 5, ncclFloat64, 1 - rank, window, 8, 1, 2, 0, comm, in));
  Check(ncclWaitSignal(0, nullptr, comm, in));
}

int main(int, char** arguments) {
  const std::string program = arguments[1];
  if (program == "names") Names(arguments[2]);
  if (program == "simulates") Simulates(atoi(arguments[2]));
  if (program == "puts") Puts();
}
