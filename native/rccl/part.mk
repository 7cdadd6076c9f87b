PRELOAD_SOURCES += $(wildcard rccl/*.cc) $(GENERATED)/rccl_wrappers.cc

# Vector loads of what was just stored word by word would stall.
$(call objects,rccl/event.cc $(GENERATED)/rccl_wrappers.cc): PART_FLAGS := -fno-tree-vectorize
