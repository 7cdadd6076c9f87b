// A stand-in for RCCL that runs on the CPU. It moves and sums real data between processes, through files in
// STAND_IN_RCCL_DIR (default /var/tmp). Its "kernels" run on the thread that launches them, so a call returns when the
// data is there. Like RCCL it launches at the outermost ncclGroupEnd, launches from a new thread when a communicator is
// non-blocking, and makes all-to-all, gather and scatter of its own public sends and receives.
#pragma once
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ncclComm* ncclComm_t;
typedef struct {
  char internal[128];
} ncclUniqueId;
typedef enum { ncclSuccess = 0, ncclSystemError = 2, ncclInvalidArgument = 4, ncclInProgress = 7 } ncclResult_t;
typedef enum { ncclInt8 = 0, ncclInt32 = 2, ncclFloat32 = 7, ncclFloat64 = 8 } ncclDataType_t;
typedef enum { ncclSum = 0, ncclMax = 2 } ncclRedOp_t;
typedef struct {
  size_t size;
  unsigned magic, version;
  int blocking, cgaClusterSize, minCTAs, maxCTAs;
  const char* netName;
  int splitShare, trafficClass;
  const char* commName;
} ncclConfig_t;

#define NCCL_CONFIG_INITIALIZER \
  { sizeof(ncclConfig_t), 0xcafebeef, 22606, 1, 0, 0, 0, NULL, 0, 0, NULL }
#define NCCL_SPLIT_NOCOLOR (-1)

ncclResult_t ncclGetVersion(int* version);
ncclResult_t ncclGetUniqueId(ncclUniqueId* id);
ncclResult_t ncclCommInitRank(ncclComm_t* made, int size, ncclUniqueId id, int rank);
ncclResult_t ncclCommInitRankConfig(ncclComm_t* made, int size, ncclUniqueId id, int rank, ncclConfig_t* config);
ncclResult_t ncclCommInitRankScalable(ncclComm_t* made, int size, int rank, int ids, ncclUniqueId* id, ncclConfig_t*);
ncclResult_t ncclCommInitAll(ncclComm_t* made, int size, const int* devices);
ncclResult_t ncclCommSplit(ncclComm_t comm, int colour, int key, ncclComm_t* made, ncclConfig_t* config);
ncclResult_t ncclCommShrink(ncclComm_t comm, int* excluded, int count, ncclComm_t* made, ncclConfig_t*, int flags);
ncclResult_t ncclCommDestroy(ncclComm_t comm);
ncclResult_t ncclCommCount(ncclComm_t comm, int* size);
ncclResult_t ncclCommUserRank(ncclComm_t comm, int* rank);
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state);
ncclResult_t ncclGroupStart(void);
ncclResult_t ncclGroupEnd(void);
ncclResult_t ncclGroupSimulateEnd(void* estimate);

// These only check their arguments.
ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void* memory, size_t bytes, void** window, int flags);
ncclResult_t ncclPutSignal(const void* in, size_t count, ncclDataType_t type, int peer, void* window, size_t offset,
                           int signal, int context, unsigned flags, ncclComm_t comm, void* stream);
ncclResult_t ncclWaitSignal(int count, void* signals, ncclComm_t comm, void* stream);

#define STAND_IN_BUFFERS const void *in, void *out, size_t count, ncclDataType_t type
ncclResult_t ncclAllReduce(STAND_IN_BUFFERS, ncclRedOp_t op, ncclComm_t comm, void* stream);
ncclResult_t ncclReduce(STAND_IN_BUFFERS, ncclRedOp_t op, int root, ncclComm_t comm, void* stream);
ncclResult_t ncclReduceScatter(STAND_IN_BUFFERS, ncclRedOp_t op, ncclComm_t comm, void* stream);
ncclResult_t ncclAllGather(STAND_IN_BUFFERS, ncclComm_t comm, void* stream);
ncclResult_t ncclBroadcast(STAND_IN_BUFFERS, int root, ncclComm_t comm, void* stream);
ncclResult_t ncclGather(STAND_IN_BUFFERS, int root, ncclComm_t comm, void* stream);
ncclResult_t ncclScatter(STAND_IN_BUFFERS, int root, ncclComm_t comm, void* stream);
ncclResult_t ncclAlltoAll(STAND_IN_BUFFERS, ncclComm_t comm, void* stream);
ncclResult_t ncclAllToAllv(const void* in, const size_t* in_counts, const size_t* in_offsets, void* out,
                           const size_t* out_counts, const size_t* out_offsets, ncclDataType_t type, ncclComm_t comm,
                           void* stream);
ncclResult_t ncclSend(const void* in, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, void* stream);
ncclResult_t ncclRecv(void* out, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, void* stream);

// Not RCCL's. The hook hears of each kernel when it has run, on the thread that launched it; times are CLOCK_BOOTTIME.
void standInRcclOnKernel(void (*hook)(void* stream, uint64_t start_ns, uint64_t end_ns));
// Instead, this hook is given each communicator's kernel to run, as often as it likes: a stand-in GPU can capture it.
void standInRcclOnLaunch(void (*hook)(void* stream, void (*kernel)(void* work), void* work));

#ifdef __cplusplus
}
#endif
