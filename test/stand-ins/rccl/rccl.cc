#include "rccl.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <fstream>
#include <functional>
#include <map>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

struct Network {
  const char* name;
  ncclResult_t (*functions[7])(int*);
};

ncclResult_t NoFunction(int*) { return ncclSuccess; }
Network sockets{"Socket", {NoFunction, NoFunction, NoFunction, NoFunction, NoFunction, NoFunction, NoFunction}};

}  // namespace

struct ncclComm {
  ncclComm(std::string name, int size, int rank, bool blocking)
      : name(std::move(name)), size(size), rank(rank), blocking(blocking) {}

  std::string name;
  int size, rank;
  bool blocking;
  const Network* network = &sockets;
  int children = 0;
  std::map<std::string, int> letters;  // counted by channel
  std::atomic<ncclResult_t> state{ncclSuccess};
};

namespace {

using Parts = std::vector<std::string>;

// A group runs the `send` of all its steps before any `receive`, so that it cannot block itself.
struct Step {
  ncclComm* comm;
  bool kernel;
  void* stream;
  std::function<void()> send, receive;
};

thread_local int groups = 0;
thread_local std::vector<Step> steps;
void (*kernel_hook)(void*, uint64_t, uint64_t);
void (*launch_hook)(void*, void (*)(void*), void*);

uint64_t BootNs() {
  timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1'000'000'000ull + now.tv_nsec;
}

std::string NextLetter(ncclComm* comm, const char* kind, int from, int to, bool writing) {
  const char* folder = getenv("STAND_IN_RCCL_DIR");
  const std::string channel = kind + std::to_string(from) + '-' + std::to_string(to);
  return std::string(folder ? folder : "/var/tmp") + "/rccl-" + comm->name + '-' + channel + '-' +
         std::to_string(comm->letters[channel + (writing ? 'w' : 'r')]++);
}

void Write(ncclComm* comm, const char* kind, int to, const std::string& data) {
  const std::string path = NextLetter(comm, kind, comm->rank, to, true);
  std::ofstream(path + ".new") << data;
  rename((path + ".new").c_str(), path.c_str());
}

std::string Read(ncclComm* comm, const char* kind, int from) {
  const std::string path = NextLetter(comm, kind, from, comm->rank, false);
  while (access(path.c_str(), F_OK) != 0) usleep(250);
  std::ostringstream data;
  data << std::ifstream(path).rdbuf();
  unlink(path.c_str());
  return data.str();
}

void Run(const std::vector<Step>& launched) {
  for (const Step& step : launched) step.send();
  for (const Step& step : launched) step.receive();
}

void HandToGpu(const std::vector<Step>& launched) {
  std::map<std::string, std::vector<Step>> kernels;
  for (const Step& step : launched) kernels[step.comm->name].push_back(step);
  for (const auto& [name, own] : kernels) {
    launch_hook(
        own[0].stream, [](void* work) { Run(*static_cast<std::vector<Step>*>(work)); }, new std::vector(own));
  }
}

void Launch(const std::vector<Step>& launched) {
  if (launch_hook && !launched.empty() && launched[0].kernel) return HandToGpu(launched);
  const uint64_t start = BootNs();
  Run(launched);
  std::map<ncclComm*, void*> kernels;
  for (const Step& step : launched) {
    if (step.kernel) kernels.emplace(step.comm, step.stream);
  }
  for (const auto& [comm, stream] : kernels) {
    if (kernel_hook) kernel_hook(stream, start, BootNs());
  }
}

ncclResult_t LaunchOutsideGroups() {
  if (groups) return ncclSuccess;
  std::vector<Step> launched = std::exchange(steps, {});
  if (launched.empty() || launched[0].comm->blocking) return Launch(launched), ncclSuccess;
  std::map<ncclComm*, bool> comms;
  for (const Step& step : launched) comms[step.comm], step.comm->state = ncclInProgress;
  std::thread([launched, comms] {
    Launch(launched);
    for (const auto& entry : comms) entry.first->state = ncclSuccess;
  }).detach();
  return ncclInProgress;
}

ncclResult_t Enqueue(Step step) {
  steps.push_back(std::move(step));
  return LaunchOutsideGroups();
}

// Every member gets every member's part.
ncclResult_t Exchange(ncclComm* comm, bool kernel, void* stream, std::string own, std::function<void(Parts)> use) {
  const auto send = [=] {
    for (int rank = 0; rank < comm->size; rank++) Write(comm, "all", rank, own);
  };
  const auto receive = [=] {
    Parts parts;
    for (int rank = 0; rank < comm->size; rank++) parts.push_back(Read(comm, "all", rank));
    use(parts);
  };
  return Enqueue({comm, kernel, stream, send, receive});
}

size_t Bytes(size_t count, ncclDataType_t type) { return count * (type == ncclInt8 ? 1 : type == ncclFloat64 ? 8 : 4); }

bool Usable(ncclComm* comm, int peer = 0) {
  return comm && comm->state == ncclSuccess && peer >= 0 && peer < comm->size;
}

ncclResult_t Collective(ncclComm* comm, void* stream, const void* in, size_t bytes, std::function<void(Parts)> use) {
  return Exchange(comm, true, stream, std::string(static_cast<const char*>(in), bytes), use);
}

template <typename Value>
std::string ReducedAs(Parts parts, ncclRedOp_t op) {
  auto* total = reinterpret_cast<Value*>(parts[0].data());
  for (size_t rank = 1; rank < parts.size(); rank++) {
    const auto* part = reinterpret_cast<const Value*>(parts[rank].data());
    for (size_t i = 0; i < std::min(parts[0].size(), parts[rank].size()) / sizeof(Value); i++) {
      total[i] = op == ncclMax ? std::max(total[i], part[i]) : total[i] + part[i];
    }
  }
  return parts[0];
}

std::string Reduced(const Parts& parts, ncclDataType_t type, ncclRedOp_t op) {
  if (type == ncclFloat32) return ReducedAs<float>(parts, op);
  if (type == ncclFloat64) return ReducedAs<double>(parts, op);
  return type == ncclInt32 ? ReducedAs<int32_t>(parts, op) : ReducedAs<int8_t>(parts, op);
}

char* At(const void* buffer, size_t bytes) { return const_cast<char*>(static_cast<const char*>(buffer)) + bytes; }

ncclResult_t Join(ncclComm_t* made, const std::string& name, int size, int rank, bool blocking) {
  if (!made || rank < 0 || rank >= size) return ncclInvalidArgument;
  *made = new ncclComm(name, size, rank, blocking);
  return Exchange(*made, false, nullptr, "", [](Parts) {});
}

}  // namespace

void standInRcclOnKernel(void (*hook)(void*, uint64_t, uint64_t)) { kernel_hook = hook; }
void standInRcclOnLaunch(void (*hook)(void*, void (*)(void*), void*)) { launch_hook = hook; }

ncclResult_t ncclGetVersion(int* version) { return *version = 22606, ncclSuccess; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::random_device random;
  *id = {};
  snprintf(id->internal, sizeof id->internal, "%x%x", random(), random());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* made, int size, ncclUniqueId id, int rank) {
  return Join(made, id.internal, size, rank, true);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* made, int size, ncclUniqueId id, int rank, ncclConfig_t* config) {
  return Join(made, id.internal, size, rank, !config || config->blocking);
}

ncclResult_t ncclCommInitRankScalable(ncclComm_t* made, int size, int rank, int, ncclUniqueId* id, ncclConfig_t*) {
  return Join(made, id->internal, size, rank, true);
}

ncclResult_t ncclCommInitAll(ncclComm_t* made, int size, const int*) {
  ncclUniqueId id;
  ncclGetUniqueId(&id);
  ncclGroupStart();
  for (int rank = 0; rank < size; rank++) Join(made + rank, id.internal, size, rank, true);
  return ncclGroupEnd();
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int colour, int key, ncclComm_t* made, ncclConfig_t*) {
  if (!Usable(comm)) return ncclInvalidArgument;
  *made = nullptr;
  const std::string name = comm->name + '.' + std::to_string(comm->children++) + '.' + std::to_string(colour);
  return Exchange(comm, false, nullptr, std::to_string(colour) + ' ' + std::to_string(key), [=](Parts parts) {
    int size = 0, rank = 0;
    for (int other = 0; other < comm->size; other++) {
      int its_colour, its_key;
      std::istringstream(parts[other]) >> its_colour >> its_key;
      size += its_colour == colour;
      rank += its_colour == colour && std::pair(its_key, other) < std::pair(key, comm->rank);
    }
    if (colour != NCCL_SPLIT_NOCOLOR) *made = new ncclComm(name, size, rank, comm->blocking);
  });
}

ncclResult_t ncclCommShrink(ncclComm_t comm, int* excluded, int count, ncclComm_t* made, ncclConfig_t*, int) {
  if (!Usable(comm)) return ncclInvalidArgument;
  const int before = std::count_if(excluded, excluded + count, [=](int rank) { return rank < comm->rank; });
  return Join(made, comm->name + ".shrunk", comm->size - count, comm->rank - before, comm->blocking);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) { return delete comm, ncclSuccess; }

ncclResult_t ncclCommCount(ncclComm_t comm, int* size) {
  if (Usable(comm)) return *size = comm->size, ncclSuccess;
  fprintf(stderr, "stand-in RCCL: the communicator is not ready\n");
  return ncclInvalidArgument;
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int* rank) { return *rank = comm->rank, ncclSuccess; }
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) { return *state = comm->state, ncclSuccess; }
ncclResult_t ncclGroupStart() { return groups++, ncclSuccess; }
ncclResult_t ncclGroupEnd() { return groups ? (groups--, LaunchOutsideGroups()) : ncclInvalidArgument; }

ncclResult_t ncclGroupSimulateEnd(void*) {
  if (groups == 1) steps.clear();
  return groups ? (groups--, ncclSuccess) : ncclInvalidArgument;
}

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void* memory, size_t, void** window, int) {
  return Usable(comm) ? (*window = memory, ncclSuccess) : ncclInvalidArgument;
}

ncclResult_t ncclPutSignal(const void*, size_t, ncclDataType_t, int peer, void* window, size_t, int, int,
                           unsigned flags, ncclComm_t comm, void* stream) {
  return Usable(comm, peer) && window && !flags && stream ? ncclSuccess : ncclInvalidArgument;
}

ncclResult_t ncclWaitSignal(int, void*, ncclComm_t comm, void*) {
  return Usable(comm) ? ncclSuccess : ncclInvalidArgument;
}

ncclResult_t ncclAllReduce(STAND_IN_BUFFERS, ncclRedOp_t op, ncclComm_t comm, void* stream) {
  if (!Usable(comm)) return ncclInvalidArgument;
  const size_t bytes = Bytes(count, type);
  if (comm->size == 1) return memmove(out, in, bytes), ncclSuccess;
  return Collective(comm, stream, in, bytes, [=](Parts parts) { Reduced(parts, type, op).copy(At(out, 0), bytes); });
}

ncclResult_t ncclReduce(STAND_IN_BUFFERS, ncclRedOp_t op, int root, ncclComm_t comm, void* stream) {
  if (!Usable(comm, root)) return ncclInvalidArgument;
  const size_t bytes = Bytes(count, type);
  return Collective(comm, stream, in, bytes, [=](Parts parts) {
    if (comm->rank == root) Reduced(parts, type, op).copy(At(out, 0), bytes);
  });
}

ncclResult_t ncclReduceScatter(STAND_IN_BUFFERS, ncclRedOp_t op, ncclComm_t comm, void* stream) {
  if (!Usable(comm)) return ncclInvalidArgument;
  const size_t bytes = Bytes(count, type);
  return Collective(comm, stream, in, bytes * comm->size,
                    [=](Parts parts) { Reduced(parts, type, op).copy(At(out, 0), bytes, bytes * comm->rank); });
}

ncclResult_t ncclAllGather(STAND_IN_BUFFERS, ncclComm_t comm, void* stream) {
  if (!Usable(comm)) return ncclInvalidArgument;
  const size_t bytes = Bytes(count, type);
  return Collective(comm, stream, in, bytes, [=](Parts parts) {
    for (int rank = 0; rank < comm->size; rank++) parts[rank].copy(At(out, bytes * rank), bytes);
  });
}

ncclResult_t ncclBroadcast(STAND_IN_BUFFERS, int root, ncclComm_t comm, void* stream) {
  if (!Usable(comm, root)) return ncclInvalidArgument;
  const size_t bytes = Bytes(count, type);
  return Collective(comm, stream, in, bytes, [=](Parts parts) { parts[root].copy(At(out, 0), bytes); });
}

ncclResult_t ncclSend(const void* in, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, void* stream) {
  if (!Usable(comm, peer)) return ncclInvalidArgument;
  const std::string data(At(in, 0), Bytes(count, type));
  return Enqueue({comm, true, stream, [=] { Write(comm, "one", peer, data); }, [] {}});
}

ncclResult_t ncclRecv(void* out, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, void* stream) {
  if (!Usable(comm, peer)) return ncclInvalidArgument;
  return Enqueue({comm, true, stream, [] {}, [=] { Read(comm, "one", peer).copy(At(out, 0), Bytes(count, type)); }});
}

ncclResult_t ncclGather(STAND_IN_BUFFERS, int root, ncclComm_t comm, void* stream) {
  ncclGroupStart();
  ncclSend(in, count, type, root, comm, stream);
  for (int rank = 0; comm->rank == root && rank < comm->size; rank++) {
    ncclRecv(At(out, Bytes(count * rank, type)), count, type, rank, comm, stream);
  }
  return ncclGroupEnd();
}

ncclResult_t ncclScatter(STAND_IN_BUFFERS, int root, ncclComm_t comm, void* stream) {
  ncclGroupStart();
  for (int rank = 0; comm->rank == root && rank < comm->size; rank++) {
    ncclSend(At(in, Bytes(count * rank, type)), count, type, rank, comm, stream);
  }
  ncclRecv(out, count, type, root, comm, stream);
  return ncclGroupEnd();
}

ncclResult_t ncclAlltoAll(STAND_IN_BUFFERS, ncclComm_t comm, void* stream) {
  std::vector<size_t> counts(comm->size, count), offsets;
  for (int rank = 0; rank < comm->size; rank++) offsets.push_back(count * rank);
  return ncclAllToAllv(in, counts.data(), offsets.data(), out, counts.data(), offsets.data(), type, comm, stream);
}

ncclResult_t ncclAllToAllv(const void* in, const size_t* in_counts, const size_t* in_offsets, void* out,
                           const size_t* out_counts, const size_t* out_offsets, ncclDataType_t type, ncclComm_t comm,
                           void* stream) {
  ncclGroupStart();
  for (int rank = 0; rank < comm->size; rank++) {
    ncclSend(At(in, Bytes(in_offsets[rank], type)), in_counts[rank], type, rank, comm, stream);
    ncclRecv(At(out, Bytes(out_offsets[rank], type)), out_counts[rank], type, rank, comm, stream);
  }
  return ncclGroupEnd();
}
