// The stand-in HIP runtime. Its kernels run nothing: each is said to take a microsecond for each workgroup in x.
#pragma once
#include <cstddef>

#define __global__

struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

enum hipError_t { hipSuccess, hipErrorInvalidValue };
enum hipMemcpyKind { hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice };
using hipStream_t = struct Stream*;

struct Graph;

extern "C" {
hipError_t hipGetDeviceCount(int* count);
hipError_t hipSetDevice(int device);
hipError_t hipStreamCreate(hipStream_t* stream);
hipError_t hipMalloc(void** memory, size_t bytes);
hipError_t hipFree(void* memory);
hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream);
// The kernel's symbol is that of the exported host function.
hipError_t hipLaunchKernel(const void* kernel, dim3 blocks, dim3 threads, void** arguments, size_t lds,
                           hipStream_t stream);
// Work completes here, on another thread, or else at exit. With STAND_IN_HANG set, it never returns.
hipError_t hipDeviceSynchronize();
// A capture takes in all streams. An update fails if the number of kernels differs, and a launch on no stream.
hipError_t hipStreamBeginCapture(hipStream_t stream, int mode);
hipError_t hipStreamEndCapture(hipStream_t stream, Graph** graph);
hipError_t hipGraphInstantiate(Graph** executable, Graph* graph, void* error_node, char* log, size_t log_bytes);
hipError_t hipGraphExecUpdate(Graph* executable, Graph* graph, void* error_node, int* result);
hipError_t hipGraphLaunch(Graph* executable, hipStream_t stream);
hipError_t hipGraphDestroy(Graph* graph);
inline const char* hipGetErrorString(hipError_t) { return "no error"; }

// What has no function of its own here: one call of any domain, and unloading all kernels.
void standInCall(const char* domain, const char* function);
void standInUnload();
// Its kernels are then dispatched last first, as parallel branches may be.
void standInReverse(Graph* executable);
// No context starts until standInAwait, which returns once the queues are followed, or are not.
void standInHoldStarts();
void standInAwait(bool following);
// Puts a function into the graph that is being captured. It runs inside each launch, between the kernels.
void standInCapture(void (*function)());
void standInLaunchConfigured(hipStream_t stream);
void standInRegisterRccl(bool another);
// One of the library's own RCCL and ROCTx functions, past any preloaded one.
void* standInFind(const char* function);
}
