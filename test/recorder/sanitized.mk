# As probe.mk, with -fsanitize=$(SANITIZERS) for all but zstd. Make `headers` first.
override OPTIMISE := -O0 -fsanitize=$(SANITIZERS) -fno-sanitize-recover=all
override ZSTD_LIBRARY := ../dist/objects/libzstd.a
override ZSTD_SOURCES :=
CXXFLAGS := -O0 -include $(OUT)/standard.h
NAPI := ../node_modules/node-addon-api ../node_modules/node-api-headers/include
include ../test/recorder/probe.mk

headers: $(addprefix $(OUT)/standard.h.gch/,exceptions no-exceptions)

$(OUT)/standard.h: ../test/recorder/standard.h
	cp $< $@

$(OUT)/standard.h.gch/%: $(OUT)/standard.h
	mkdir -p $(@D)
	$(filter-out -MMD -MP,$(COMPILE_CXX)) -f$* -x c++-header $< -o $@
