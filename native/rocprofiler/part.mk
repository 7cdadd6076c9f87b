ROCPROFILER_SHARED := $(addprefix rocprofiler/,sdk.cc counter_catalogue.cc counter_request.cc) base/kernel_names.cc
ROCPROFILER_BACK_END := $(addprefix rocprofiler/,back_end.cc counters.cc dispatches.cc forks.cc gate.cc graphs.cc \
	markers.cc memory.cc rccl.cc runtime_calls.cc runtimes.cc symbols.cc) graphs/graphs.cc process/text.cc

# The SDK lets exceptions out of its C functions, and catching one with a private unwinder aborts. So these share
# libgcc_s, which the SDK has loaded anyway.
LINK_BACK_END = $(filter-out -static-libgcc,$(LINK_GUEST))

ALL += $(OUT)/librocprof-hpc-rocprofiler.so $(OUT)/rocprof-hpc-rocm-probe $(OUT)/rocprof-hpc-place

$(OUT)/librocprof-hpc-rocprofiler.so: $(call objects,$(ROCPROFILER_BACK_END) $(ROCPROFILER_SHARED)) rocprofiler/exports.map
	$(LINK_BACK_END) -Wl,--version-script=rocprofiler/exports.map $(filter %.o,$^) -o $@

$(OUT)/rocprof-hpc-rocm-probe: $(call objects,rocprofiler/probe.cc $(ROCPROFILER_SHARED))
	$(LINK_HELPER) $^ -o $@

$(OUT)/rocprof-hpc-place: $(call objects,rocprofiler/place.cc $(wildcard process/*.cc))
	$(LINK_HELPER) $^ -o $@
