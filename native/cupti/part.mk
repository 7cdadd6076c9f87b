# Built only where a CUDA toolkit with CUPTI is found: CUDA_HOME's, CUDA_PATH's, nvcc's or /usr/local/cuda.
CUDA_ROOTS := $(CUDA_HOME) $(CUDA_PATH) $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc))) /usr/local/cuda
CUDA_HEADER = $(firstword $(wildcard $(foreach root,$(CUDA_ROOTS),$(root)/include/$(1) $(root)/extras/CUPTI/include/$(1))))
CUPTI_INCLUDE := $(dir $(call CUDA_HEADER,cupti.h))
CUDA_INCLUDE := $(dir $(call CUDA_HEADER,cuda.h))

ifneq ($(and $(CUPTI_INCLUDE),$(CUDA_INCLUDE),$(call CUDA_HEADER,nvtx3/nvToolsExt.h)),)
# The kernel records that it reads came with CUDA 12.
ifeq ($(shell grep -l CUpti_ActivityKernel9 $(CUPTI_INCLUDE)cupti_activity*.h >/dev/null && echo new),new)
ALL += $(OUT)/librocprof-hpc-cupti.so
CUPTI_OBJECTS := $(call objects,$(wildcard cupti/*.cc))
$(CUPTI_OBJECTS): PART_FLAGS := -isystem $(CUPTI_INCLUDE) -isystem $(CUDA_INCLUDE) \
	-DRHPC_CUPTI_FOLDER='"$(abspath $(CUPTI_INCLUDE)../lib64)"'

$(OUT)/librocprof-hpc-cupti.so: $(CUPTI_OBJECTS) $(call objects,base/kernel_names.cc graphs/graphs.cc) cupti/exports.map
	$(LINK_GUEST) -Wl,--version-script=cupti/exports.map $(filter %.o,$^) -o $@
endif
endif
