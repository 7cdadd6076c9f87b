ALL += $(OUT)/rocprof-hpc-busy $(OUT)/rocprof-hpc-busy.so

$(OUT)/rocprof-hpc-busy: $(call objects,doctor/busy.cc)
	$(LINK_HELPER) -pie $^ -o $@

$(OUT)/rocprof-hpc-busy.so: $(call objects,doctor/busy.cc)
	$(LINK_GUEST) $^ -o $@
