// Holds our declarations against a real SDK's headers. It is not part of any library: `rocprof-hpc doctor` compiles it
// with -fsyntax-only, and each difference comes out as an error that starts with "differs:".
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#include <type_traits>

#include "rocprofiler/declarations.h"
#include "rocprofiler/hip_calls.h"
#include "rocprofiler/rccl_calls.h"

using namespace rhpc::sdk;

#define SAME(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs), "differs: " #theirs)
#define SIZE(Ours, Theirs) static_assert(sizeof(Ours) == sizeof(Theirs), "differs: the size of " #Theirs)
#define FIELD(ours, theirs)                                                                                        \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && sizeof(Ours::ours) == sizeof(Theirs{}.theirs), \
                "differs: the field " #theirs)
#define COMPARE(OurType, TheirType) \
  using Ours = OurType;             \
  using Theirs = TheirType

inline constexpr uint32_t kVersion =
    ROCPROFILER_VERSION_MAJOR * 10000 + ROCPROFILER_VERSION_MINOR * 100 + ROCPROFILER_VERSION_PATCH;
static_assert(FamilyOf(kVersion) != Family::kUnknown, "differs: the SDK's version is not one that we know");
inline constexpr bool kFirstFamily = FamilyOf(kVersion) == Family::k0;

void CheckConstants() {
  SAME(kSuccess, ROCPROFILER_STATUS_SUCCESS);
  SAME(kPhaseEnter, ROCPROFILER_CALLBACK_PHASE_ENTER);
  SAME(kPhaseEnter, ROCPROFILER_CALLBACK_PHASE_LOAD);
  SAME(kPhaseExit, ROCPROFILER_CALLBACK_PHASE_EXIT);
  SAME(kPhaseExit, ROCPROFILER_CALLBACK_PHASE_UNLOAD);
  SAME(kAgentVersion, ROCPROFILER_AGENT_INFO_VERSION_0);
  SAME(kGpuAgent, ROCPROFILER_AGENT_TYPE_GPU);
  SAME(kCounterInfoVersion, ROCPROFILER_COUNTER_INFO_VERSION_0);
  SAME(kRequestAtDispatch, ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH);
  SAME(kArgumentsOffset, offsetof(rocprofiler_callback_tracing_hip_api_data_t, args));
  SIZE(Slot, rocprofiler_user_data_t);
#define STREAM(function, offset) SAME(offset, offsetof(rocprofiler_hip_api_args_t, function.stream));
#define CREATOR(function) STREAM(function, 0)
  RHPC_HIP_STREAM_CALLS(STREAM)
  RHPC_HIP_STREAM_CREATORS(CREATOR)
  SAME(kHipTable, ROCPROFILER_HIP_RUNTIME_TABLE);
  SAME(kMarkerTable, ROCPROFILER_MARKER_CORE_TABLE);
  SAME(kMarkerControlTable, ROCPROFILER_MARKER_CONTROL_TABLE);
}

void CheckRegistration() {
  {
    using ClientId = std::conditional_t<kFirstFamily, ClientId0, ClientId1>;
    COMPARE(ClientId, rocprofiler_client_id_t);
    FIELD(name, name);
  }
  {
    COMPARE(ConfigureResult, rocprofiler_tool_configure_result_t);
    FIELD(size, size);
    FIELD(initialize, initialize);
    FIELD(finalize, finalize);
    FIELD(data, tool_data);
  }
  {
    using CallbackRecord = std::conditional_t<kFirstFamily, CallbackRecord0, CallbackRecord1>;
    COMPARE(CallbackRecord, rocprofiler_callback_tracing_record_t);
    SIZE(CallbackRecord, rocprofiler_callback_tracing_record_t);
    FIELD(thread, thread_id);
    FIELD(correlation, correlation_id.internal);
    FIELD(external, correlation_id.external);
    FIELD(operation, operation);
    FIELD(phase, phase);
    FIELD(payload, payload);
  }
  {
    COMPARE(Agent, rocprofiler_agent_v0_t);
    static_assert(sizeof(Ours) <= sizeof(Theirs), "differs: the size of rocprofiler_agent_v0_t");
    FIELD(handle, id);
    FIELD(type, type);
    FIELD(pci_location, location_id);
    FIELD(pci_domain, domain);
    FIELD(name, name);
    FIELD(product, product_name);
    FIELD(node, node_id);
    FIELD(type_index, logical_node_type_id);
  }
}

void CheckPayloads() {
  {
    COMPARE(DispatchInfo, rocprofiler_kernel_dispatch_info_t);
    FIELD(agent, agent_id);
    FIELD(queue, queue_id);
    FIELD(kernel_id, kernel_id);
    FIELD(dispatch_id, dispatch_id);
    FIELD(private_bytes, private_segment_size);
    FIELD(group_bytes, group_segment_size);
    FIELD(workgroup, workgroup_size);
    FIELD(grid, grid_size);
  }
  {
    COMPARE(DispatchPayload, rocprofiler_callback_tracing_kernel_dispatch_data_t);
    FIELD(start, start_timestamp);
    FIELD(end, end_timestamp);
    FIELD(info, dispatch_info);
  }
  {
    COMPARE(CopyPayload, rocprofiler_callback_tracing_memory_copy_data_t);
    FIELD(start, start_timestamp);
    FIELD(end, end_timestamp);
    FIELD(destination, dst_agent_id);
    FIELD(source, src_agent_id);
    FIELD(bytes, bytes);
  }
  {
    COMPARE(ScratchPayload, rocprofiler_callback_tracing_scratch_memory_data_t);
    FIELD(agent, agent_id);
    FIELD(queue, queue_id);
    FIELD(flags, flags);
    FIELD(bytes, args.alloc_end.size);
  }
  {
    COMPARE(CodeObjectPayload, rocprofiler_callback_tracing_code_object_load_data_t);
    FIELD(id, code_object_id);
    FIELD(agent, rocp_agent);
    FIELD(uri, uri);
    FIELD(load_base, load_base);
    FIELD(load_size, load_size);
    FIELD(load_delta, load_delta);
    FIELD(storage_type, storage_type);
  }
  {
    COMPARE(KernelSymbolPayload, rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t);
    FIELD(kernel_id, kernel_id);
    FIELD(code_object_id, code_object_id);
    FIELD(name, kernel_name);
    FIELD(kernarg_bytes, kernarg_segment_size);
    FIELD(kernarg_alignment, kernarg_segment_alignment);
    FIELD(group_bytes, group_segment_size);
    FIELD(private_bytes, private_segment_size);
    FIELD(sgprs, sgpr_count);
    FIELD(vgprs, arch_vgpr_count);
    FIELD(agprs, accum_vgpr_count);
  }
}

#if ROCPROFILER_VERSION_MAJOR > 0 || ROCPROFILER_VERSION_MINOR > 4
void CheckAdditionsOfRocm63() {
  SAME(kRcclTable, ROCPROFILER_RCCL_TABLE);
#define PLACE(function, place) SAME(place, ROCPROFILER_RCCL_API_ID_##function);
  RHPC_RCCL_PLACES(PLACE) {
    COMPARE(CountedDispatch, rocprofiler_dispatch_counting_service_data_t);
    SIZE(CountedDispatch, rocprofiler_dispatch_counting_service_data_t);
    FIELD(correlation, correlation_id.internal);
    FIELD(start, start_timestamp);
    FIELD(end, end_timestamp);
    FIELD(info, dispatch_info);
  }
}
#endif

#if ROCPROFILER_VERSION_MAJOR > 0 || ROCPROFILER_VERSION_MINOR > 5
void CheckAdditionsOfRocm64() {
  SAME(kAppendDefinitions, ROCPROFILER_COUNTER_FLAG_APPEND_DEFINITION);
  {
    COMPARE(AllocationPayload, rocprofiler_callback_tracing_memory_allocation_data_t);
    FIELD(start, start_timestamp);
    FIELD(end, end_timestamp);
    FIELD(agent, agent_id);
    FIELD(address, address);
    FIELD(bytes, allocation_size);
  }
  {
    COMPARE(HostFunctionPayload, rocprofiler_callback_tracing_code_object_host_kernel_symbol_register_data_t);
    FIELD(id, host_function_id);
    FIELD(kernel_id, kernel_id);
    FIELD(address, host_function);
  }
  {
    COMPARE(RuntimePayload, rocprofiler_callback_tracing_runtime_initialization_data_t);
    FIELD(version, version);
  }
}
#endif

void CheckCounters() {
  {
    COMPARE(CounterInfo, rocprofiler_counter_info_v0_t);
    SIZE(CounterInfo, rocprofiler_counter_info_v0_t);
    FIELD(name, name);
    FIELD(description, description);
    FIELD(block, block);
    FIELD(expression, expression);
  }
  {
    COMPARE(CounterDimension, rocprofiler_record_dimension_info_t);
    SIZE(CounterDimension, rocprofiler_record_dimension_info_t);
    FIELD(name, name);
    FIELD(extent, instance_size);
    FIELD(handle, id);
  }
  {
    COMPARE(SamplingConfiguration, rocprofiler_pc_sampling_configuration_t);
    SIZE(SamplingConfiguration, rocprofiler_pc_sampling_configuration_t);
    FIELD(method, method);
    FIELD(unit, unit);
    FIELD(least_interval, min_interval);
    FIELD(greatest_interval, max_interval);
  }
}

// Two functions are called alike if their parameters, and those of their callbacks, have the same sizes.
template <typename Ours, typename Theirs>
struct CalledAlike : std::bool_constant<sizeof(Ours) == sizeof(Theirs)> {};

template <typename OurResult, typename TheirResult, typename... Ours, typename... Theirs>
struct CalledAlike<OurResult (*)(Ours...), TheirResult (*)(Theirs...)> {
  static constexpr bool Compare() {
    if constexpr (sizeof...(Ours) == sizeof...(Theirs)) return (CalledAlike<Ours, Theirs>::value && ...);
    return std::is_same_v<OurResult (*)(Ours...), TracingCallback>;
  }
  static constexpr bool value = Compare();
};

#define ENTRY(Theirs, function, place, Ours)                                            \
  static_assert(offsetof(Theirs, function##_fn) == offsetof(Table, functions[place]) && \
                    CalledAlike<Ours, decltype(Theirs::function##_fn)>::value,          \
                "differs: the place or the parameters of " #function);
#define HIP_ENTRY(function, place, parameters) \
  ENTRY(HipDispatchTable, function, place, std::add_pointer_t<int parameters>)
RHPC_HIP_GRAPH_PLACES(HIP_ENTRY)
RHPC_HIP_LAUNCH_PLACES(HIP_ENTRY)
RHPC_HIP_WAIT_PLACES(HIP_ENTRY)
ENTRY(HipDispatchTable, hipStreamGetCaptureInfo_v2, kCaptureInfoPlace, CaptureInfo)
ENTRY(roctxCoreApiTable_t, roctxMarkA, kMarkPlace, void (*)(const char*))
ENTRY(roctxCoreApiTable_t, roctxRangePushA, kPushPlace, int (*)(const char*))
ENTRY(roctxCoreApiTable_t, roctxRangePop, kPopPlace, int (*)())
ENTRY(roctxCoreApiTable_t, roctxRangeStartA, kStartPlace, uint64_t (*)(const char*))
ENTRY(roctxCoreApiTable_t, roctxRangeStop, kStopPlace, void (*)(uint64_t))
ENTRY(roctxControlApiTable_t, roctxProfilerPause, kPausePlace, int (*)(uint64_t))
ENTRY(roctxControlApiTable_t, roctxProfilerResume, kResumePlace, int (*)(uint64_t))

#define FUNCTION(name, parameters)                                                       \
  static_assert(CalledAlike<Status(*) parameters, decltype(&rocprofiler_##name)>::value, \
                "differs: the parameters of rocprofiler_" #name);
RHPC_SDK_FUNCTIONS(FUNCTION)
RHPC_SDK_COUNTER_FUNCTIONS(FUNCTION)
#if ROCPROFILER_VERSION_MAJOR > 0 || ROCPROFILER_VERSION_MINOR > 4
FUNCTION(configure_callback_dispatch_counting_service, (Handle, ChooseCounters, void*, ReceiveCounters, void*))
#endif
