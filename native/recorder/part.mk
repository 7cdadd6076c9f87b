ALL += $(OUT)/librocprof-hpc.so
PRELOAD_SOURCES += $(wildcard recorder/*.cc)
PRELOAD_OBJECTS = $(call objects,$(PRELOAD_SOURCES)) $(FORMAT_OBJECTS) $(ZSTD_LIBRARY)

# With __cxa_atexit wrapped, no static object of this library is ever destroyed: see exits.cc.
# For the allocator's wrappers, see base/allocation.h.
# It is moved into place, since running jobs have the old one mapped.
define link_preload
mkdir -p $(@D)
$(LINK_GUEST) -Wl,--version-script=recorder/exports.map,--wrap=__cxa_atexit,--build-id,-z,now \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free \
	$(filter-out %.map,$^) -o $@.new
mv $@.new $@
endef

$(OUT)/librocprof-hpc.so: $$(PRELOAD_OBJECTS) recorder/exports.map
	$(link_preload)
