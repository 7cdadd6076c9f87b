// The part of rocprofiler-sdk's binary interface that we use, so that building needs no ROCm.
//
// There are two families: 0.x (ROCm 6.2 to 6.4) and 1.x (ROCm 7). They differ in the client id and the callback
// record alone, as long as everything arrives by callback; the SDK's buffer records differ in nearly every field.
// A struct here may stop short of the SDK's, unless it is passed by value or in an array.
// check_declarations.cc holds all of this against the real headers.
#pragma once
#include <cstddef>
#include <cstdint>

namespace rhpc::sdk {

using Status = int;
inline constexpr Status kSuccess = 0;

// Contexts, agents, queues, counters and counter sets.
using Handle = uint64_t;

// Eight bytes that the SDK keeps for us from one callback to a later one.
using Slot = uint64_t;

enum class Family { kUnknown, k0, k1 };

// `version` is 10000 x major + 100 x minor + patch. 0.7 was a step between the two layouts.
constexpr Family FamilyOf(uint32_t version) {
  if (version >= 400 && version < 700) return Family::k0;
  return version / 10000 == 1 ? Family::k1 : Family::kUnknown;
}

struct ClientId0 {
  const char* name;
  uint32_t handle;
};

struct ClientId1 {
  size_t size;
  const char* name;
  uint32_t handle;
};

struct ConfigureResult {
  size_t size;
  int (*initialize)(void* finalize_function, void* data);
  void (*finalize)(void* data);
  void* data;
};

inline constexpr int kPhaseEnter = 1, kPhaseExit = 2;  // also load and unload

struct CallbackRecord0 {
  Handle context;
  uint64_t thread, correlation, external;
  int kind, operation, phase;
  void* payload;
};

struct CallbackRecord1 {
  Handle context;
  uint64_t thread, correlation, external, ancestor;
  int kind, operation, phase;
  void* payload;
};

struct Dimensions {
  uint32_t x, y, z;
};

struct DispatchInfo {
  uint64_t size;
  Handle agent, queue;
  uint64_t kernel_id, dispatch_id;
  uint32_t private_bytes, group_bytes;
  Dimensions workgroup, grid;
  uint8_t reserved[56];
};

struct DispatchPayload {
  uint64_t size, start, end;
  DispatchInfo info;
};

struct CopyPayload {
  uint64_t size, start, end;
  Handle destination, source;
  uint64_t bytes;
};

struct AllocationPayload {
  uint64_t size, start, end;
  Handle agent;
  uint64_t address, bytes;
};

struct ScratchPayload {
  uint64_t size;
  Handle agent, queue;
  uint32_t flags, event;
  uint64_t dispatch_id, bytes;  // set when an allocation ends
};

struct CodeObjectPayload {
  uint64_t size, id;
  Handle agent, hsa_agent;
  const char* uri;
  uint64_t load_base, load_size;
  int64_t load_delta;
  int storage_type;
};

struct KernelSymbolPayload {
  uint64_t size, kernel_id, code_object_id;
  const char* name;
  uint64_t kernel_object;
  uint32_t kernarg_bytes, kernarg_alignment, group_bytes, private_bytes, sgprs, vgprs, agprs;
};

struct HostFunctionPayload {
  uint64_t size, id, kernel_id, code_object_id, address;
};

struct RuntimePayload {
  uint64_t size, version;
};

// HIP's payloads hold a call's arguments as a struct would, from this offset on.
inline constexpr size_t kArgumentsOffset = 8;

// A library's dispatch table. Functions keep their places, and new ones are added at the end.
struct Table {
  uint64_t size;  // in bytes, which tells how many of the functions there are
  void* functions[512];
};

inline constexpr int kHipTable = 1 << 1, kMarkerTable = 1 << 3, kMarkerControlTable = 1 << 4, kRcclTable = 1 << 6;
inline constexpr size_t kMarkPlace = 0, kPushPlace = 1, kPopPlace = 2, kStartPlace = 3, kStopPlace = 4;
inline constexpr size_t kPausePlace = 0, kResumePlace = 1;

// Any address or handle among the parameters of a HIP call.
using Pointer = const void*;

// hipStreamGetCaptureInfo_v2.
using CaptureInfo = int (*)(Pointer stream, int* status, uint64_t* id, Pointer* graph, Pointer, Pointer);
inline constexpr size_t kCaptureInfoPlace = 340;

inline constexpr int kAgentVersion = 1, kGpuAgent = 2;

// Exactly as long as the oldest SDK's, because asking for more than the SDK has is an error.
struct Agent {
  uint64_t size;
  Handle handle;
  int type;
  uint8_t unused_properties[88];
  uint32_t pci_location, pci_domain;
  uint8_t unused_limits[132];
  const char *name, *vendor, *product, *model;
  uint32_t node;
  int32_t logical_node, type_index;
};

inline constexpr int kCounterInfoVersion = 1, kAppendDefinitions = 2, kRequestAtDispatch = 11;

struct CounterInfo {
  Handle handle;
  const char *name, *description, *block, *expression;
  uint8_t flags;
};

struct CounterDimension {
  const char* name;
  size_t extent;
  Handle handle;
};

struct CountedDispatch {
  uint64_t size, correlation, external, start, end;
  DispatchInfo info;
};

struct CounterValue {
  uint64_t instance;
  double value;
  uint64_t dispatch_id;
  Slot slot;
  Handle agent;
};

struct SamplingConfiguration {
  uint64_t size;
  int method, unit;
  size_t least_interval, greatest_interval;
  uint64_t flags;
};

using TracingCallback = void (*)();  // takes either family's record by value
using RequestCallback = int (*)(uint64_t thread, Handle context, int kind, int operation, uint64_t correlation,
                                Slot* external, void* data);
using TableCallback = void (*)(int kind, uint64_t version, uint64_t instance, void** tables, uint64_t, void* data);
using ChooseCounters = void (*)(CountedDispatch, Handle* counter_set, Slot*, void* data);
using ReceiveCounters = void (*)(CountedDispatch, CounterValue*, size_t count, Slot, void* data);

// X(name without `rocprofiler_`, parameters). Each returns a Status.
#define RHPC_SDK_FUNCTIONS(X)                                                                                \
  X(get_version, (uint32_t*, uint32_t*, uint32_t*))                                                          \
  X(is_finalized, (int*))                                                                                    \
  X(create_context, (Handle*))                                                                               \
  X(start_context, (Handle))                                                                                 \
  X(stop_context, (Handle))                                                                                  \
  X(iterate_callback_tracing_kinds, (int (*)(int, void*), void*))                                            \
  X(query_callback_tracing_kind_name, (int, const char**, uint64_t*))                                        \
  X(iterate_callback_tracing_kind_operations, (int, int (*)(int, int, void*), void*))                        \
  X(query_callback_tracing_kind_operation_name, (int, int, const char**, uint64_t*))                         \
  X(configure_callback_tracing_service, (Handle, int, const int*, size_t, TracingCallback, void*))           \
  X(configure_external_correlation_id_request_service, (Handle, const int*, size_t, RequestCallback, void*)) \
  X(at_intercept_table_registration, (TableCallback, int, void*))                                            \
  X(query_available_agents, (int, Status (*)(int, const void**, size_t, void*), size_t, void*))

// The SDK calls these experimental or deprecated, so tracing does not depend on them.
#define RHPC_SDK_COUNTER_FUNCTIONS(X)                                                                       \
  X(iterate_agent_supported_counters, (Handle, Status(*)(Handle, Handle*, size_t, void*), void*))           \
  X(query_counter_info, (Handle, int, void*))                                                               \
  X(iterate_counter_dimensions, (Handle, Status(*)(Handle, const CounterDimension*, size_t, void*), void*)) \
  X(query_record_counter_id, (uint64_t, Handle*))                                                           \
  X(query_record_dimension_position, (uint64_t, Handle, size_t*))

// Not in every release. 1.x renamed `create_profile_config` to `create_counter_config`.
#define RHPC_SDK_OPTIONAL_FUNCTIONS(X)                                                                     \
  X(configure_callback_dispatch_counting_service, (Handle, ChooseCounters, void*, ReceiveCounters, void*)) \
  X(create_profile_config, (Handle, Handle*, size_t, Handle*))                                             \
  X(create_counter_config, (Handle, Handle*, size_t, Handle*))                                             \
  X(load_counter_definition, (const char*, size_t, int))                                                   \
  X(query_pc_sampling_agent_configurations, (Handle, Status(*)(const SamplingConfiguration*, size_t, void*), void*))

}  // namespace rhpc::sdk
