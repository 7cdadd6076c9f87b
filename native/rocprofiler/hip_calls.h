// What the back end knows of single HIP calls.
#pragma once

// The calls that put work on a stream: X(function, offset of `stream` among its arguments).
//
// A dispatch names its hardware queue and never its stream. SDK 1.x can tell the stream, but 0.x cannot, and 1.0 then
// throws through the app on any stream that it did not see created, such as hipStreamPerThread.
#define RHPC_HIP_STREAM_CALLS(X)          \
  X(hipDrvMemcpy3DAsync, 8)               \
  X(hipExtLaunchKernel, 48)               \
  X(hipExtModuleLaunchKernel, 40)         \
  X(hipGraphLaunch, 8)                    \
  X(hipGraphLaunch_spt, 8)                \
  X(hipHccModuleLaunchKernel, 40)         \
  X(hipLaunchCooperativeKernel, 48)       \
  X(hipLaunchCooperativeKernel_spt, 48)   \
  X(hipLaunchKernel, 48)                  \
  X(hipLaunchKernel_spt, 48)              \
  X(hipMemPrefetchAsync, 24)              \
  X(hipMemcpy2DAsync, 56)                 \
  X(hipMemcpy2DAsync_spt, 56)             \
  X(hipMemcpy2DFromArrayAsync, 64)        \
  X(hipMemcpy2DFromArrayAsync_spt, 64)    \
  X(hipMemcpy2DToArrayAsync, 64)          \
  X(hipMemcpy2DToArrayAsync_spt, 64)      \
  X(hipMemcpy3DAsync, 8)                  \
  X(hipMemcpy3DAsync_spt, 8)              \
  X(hipMemcpyAsync, 32)                   \
  X(hipMemcpyAsync_spt, 32)               \
  X(hipMemcpyDtoDAsync, 24)               \
  X(hipMemcpyDtoHAsync, 24)               \
  X(hipMemcpyFromSymbolAsync, 40)         \
  X(hipMemcpyFromSymbolAsync_spt, 40)     \
  X(hipMemcpyHtoDAsync, 24)               \
  X(hipMemcpyParam2DAsync, 8)             \
  X(hipMemcpyPeerAsync, 40)               \
  X(hipMemcpyToSymbolAsync, 40)           \
  X(hipMemcpyToSymbolAsync_spt, 40)       \
  X(hipMemcpyWithStream, 32)              \
  X(hipMemset2DAsync, 40)                 \
  X(hipMemset2DAsync_spt, 40)             \
  X(hipMemset3DAsync, 64)                 \
  X(hipMemset3DAsync_spt, 64)             \
  X(hipMemsetAsync, 24)                   \
  X(hipMemsetAsync_spt, 24)               \
  X(hipMemsetD16Async, 24)                \
  X(hipMemsetD32Async, 24)                \
  X(hipMemsetD8Async, 24)                 \
  X(hipModuleLaunchCooperativeKernel, 40) \
  X(hipModuleLaunchKernel, 40)

// Those that are not in the headers of every SDK.
#define RHPC_LATER_HIP_STREAM_CALLS(X) \
  X(hipMemPrefetchAsync_v2, 32)        \
  X(hipMemPrefetchBatchAsync, 56)      \
  X(hipMemcpy3DBatchAsync, 32)         \
  X(hipMemcpy3DPeerAsync, 8)           \
  X(hipMemcpyAtoHAsync, 32)            \
  X(hipMemcpyBatchAsync, 64)           \
  X(hipMemcpyHtoAAsync, 32)            \
  X(hipMemsetD2D16Async, 40)           \
  X(hipMemsetD2D32Async, 40)           \
  X(hipMemsetD2D8Async, 40)

// Launches whose first argument points to a configuration: X(function, offset of the stream in that).
#define RHPC_HIP_CONFIGURED_LAUNCHES(X) X(hipDrvLaunchKernelEx, 32) X(hipLaunchKernelExC, 32)

// The calls that return a new stream through their first argument.
#define RHPC_HIP_STREAM_CREATORS(X) \
  X(hipExtStreamCreateWithCUMask) X(hipStreamCreate) X(hipStreamCreateWithFlags) X(hipStreamCreateWithPriority)

// Places in HIP's dispatch table: X(function, place, parameters). Each returns an error number.
#define RHPC_HIP_GRAPH_PLACES(X)                                                          \
  X(hipGraphAddChildGraphNode, 118, (Pointer, Pointer, Pointer, size_t, Pointer))         \
  X(hipGraphClone, 133, (Pointer, Pointer))                                               \
  X(hipGraphDestroy, 136, (Pointer))                                                      \
  X(hipGraphExecChildGraphNodeSetParams, 142, (Pointer, Pointer, Pointer))                \
  X(hipGraphExecDestroy, 143, (Pointer))                                                  \
  X(hipGraphExecUpdate, 153, (Pointer, Pointer, Pointer, Pointer))                        \
  X(hipGraphInstantiate, 159, (Pointer, Pointer, Pointer, Pointer, size_t))               \
  X(hipGraphInstantiateWithFlags, 160, (Pointer, Pointer, uint64_t))                      \
  X(hipGraphInstantiateWithParams, 438, (Pointer, Pointer, Pointer))                      \
  X(hipGraphLaunch, 166, (Pointer, Pointer))                                              \
  X(hipGraphLaunch_spt, 420, (Pointer, Pointer))                                          \
  X(hipStreamBeginCapture, 333, (Pointer, int))                                           \
  X(hipStreamBeginCapture_spt, 421, (Pointer, int))                                       \
  X(hipStreamBeginCaptureToGraph, 443, (Pointer, Pointer, Pointer, Pointer, size_t, int)) \
  X(hipStreamEndCapture, 338, (Pointer, Pointer))                                         \
  X(hipStreamEndCapture_spt, 422, (Pointer, Pointer))

// The launches by which RCCL may put a kernel into a graph.
#define RHPC_HIP_LAUNCH_PLACES(X)                                                                               \
  X(hipExtLaunchKernel, 84, (Pointer, Dimensions, Dimensions, Pointer, size_t, Pointer, Pointer, Pointer, int)) \
  X(hipLaunchKernel, 214, (Pointer, Dimensions, Dimensions, Pointer, size_t, Pointer))                          \
  X(hipLaunchKernel_spt, 419, (Pointer, Dimensions, Dimensions, Pointer, size_t, Pointer))                      \
  X(hipModuleLaunchKernel, 308,                                                                                 \
    (Pointer, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, Pointer, Pointer, Pointer))

// The usual calls in which a thread waits for the GPU.
#define RHPC_HIP_WAIT_PLACES(X)                                         \
  X(hipDeviceSynchronize, 66, ())                                       \
  X(hipEventSynchronize, 82, (Pointer))                                 \
  X(hipMemcpy, 259, (Pointer, Pointer, size_t, int))                    \
  X(hipMemcpy_spt, 390, (Pointer, Pointer, size_t, int))                \
  X(hipMemcpyDtoH, 272, (Pointer, Pointer, size_t))                     \
  X(hipMemcpyWithStream, 287, (Pointer, Pointer, size_t, int, Pointer)) \
  X(hipStreamSynchronize, 346, (Pointer))                               \
  X(hipStreamSynchronize_spt, 412, (Pointer))
