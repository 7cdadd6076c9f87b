// The places in RCCL's dispatch table of the functions that are recorded: X(function, place).
#pragma once

// clang-format off
#define RHPC_RCCL_PLACES(X)                                                                          \
  X(ncclAllGather, 0)            X(ncclAllReduce, 1)       X(ncclAllToAll, 2)                        \
  X(ncclAllToAllv, 3)            X(ncclBroadcast, 4)       X(ncclGather, 5)                          \
  X(ncclReduce, 6)               X(ncclReduceScatter, 7)   X(ncclScatter, 8)                         \
  X(ncclSend, 9)                 X(ncclRecv, 10)           X(ncclGroupStart, 13)                     \
  X(ncclGroupEnd, 14)            X(ncclGetUniqueId, 16)    X(ncclCommInitRank, 17)                   \
  X(ncclCommInitAll, 18)         X(ncclCommInitRankConfig, 19) X(ncclCommFinalize, 20)               \
  X(ncclCommDestroy, 21)         X(ncclCommAbort, 22)      X(ncclCommSplit, 23)                      \
  X(ncclCommGetAsyncError, 26)   X(ncclCommRegister, 35)   X(ncclCommDeregister, 36)

// Not in the headers of SDK 1.0 and older.
#define RHPC_LATER_RCCL_PLACES(X)                                                                    \
  X(ncclAllReduceWithBias, 37)   X(ncclCommShrink, 38)     X(ncclAlltoAll, 41)                       \
  X(ncclAlltoAllv, 42)           X(ncclCommRevoke, 43)                                               \
  X(ncclCommWindowRegister, 39)  X(ncclCommWindowDeregister, 40)
// clang-format on
