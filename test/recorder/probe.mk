# The preloaded library with programs/probe.cc among its wrappers. Run from native/ by support.ts.
include Makefile

$(PROBE)/%.o: ../test/recorder/programs/%.cc
	mkdir -p $(@D)
	$(COMPILE_CXX) -c $< -o $@

$(PROBE)/librocprof-hpc.so: $(PROBE)/probe.o $(PROBE)/fork-safe-new.o $(PRELOAD_OBJECTS) recorder/exports.map
	$(link_preload)

UNWINDER := $(addprefix stacks/,calls.cc code_map.cc memory.cc unwind_rule.cc unwinder.cc) \
	$(addprefix process/,files.cc kept_files.cc modules.cc rare_calls.cc settings.cc tasks.cc text.cc)

$(PROBE)/fuzz-unwinder: ../test/stacks/programs/fuzz-unwinder.cc $(call objects,$(UNWINDER))
	$(filter-out -MMD -MP,$(COMPILE_CXX)) $^ -Wl,--gc-sections -o $@

-include $(PROBE)/probe.d
