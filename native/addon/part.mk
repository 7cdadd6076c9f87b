ALL += $(OUT)/trace.node
ADDON_OBJECTS := $(call objects,$(wildcard addon/*.cc))
$(ADDON_OBJECTS): PART_FLAGS := $(addprefix -isystem ,$(NAPI)) -DNAPI_VERSION=8 -DNAPI_CPP_EXCEPTIONS -ffp-contract=off

$(OUT)/trace.node: $(ADDON_OBJECTS) $(call objects,base/kernel_names.cc) $$(MERGE_OBJECTS) $$(FORMAT_OBJECTS) $$(ZSTD_LIBRARY)
	$(LINK_GUEST) -Wl,-z,undefs $^ -o $@
