ALL += $(OUT)/rocprof-hpc-deliver
PRELOAD_SOURCES += $(filter-out %/deliver_main.cc,$(wildcard delivery/*.cc))

$(OUT)/rocprof-hpc-deliver: $(call objects,$(addprefix delivery/,deliver_main.cc delivery.cc private_folder.cc tar.cc) \
		process/files.cc process/kept_files.cc process/rare_calls.cc process/text.cc)
	$(LINK_HELPER) -static-libgcc $^ -o $@
