# Run by build/native.ts, which generates sources first and names the ZSTD and NAPI folders.
# Each folder's part.mk adds its products to ALL, or its sources to PRELOAD_SOURCES.
OUT := ../dist
GENERATED := ../dist/generated
OPTIMISE := -O2
COMMON := $(OPTIMISE) -g1 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -pthread -MMD -MP
COMPILE_CXX = $(CXX) -std=c++17 $(COMMON) -fvisibility-inlines-hidden -Wall -Wextra -I. -I$(GENERATED) -I$(ZSTD)
# Before glibc 2.34, dlopen and its kin are in a library of their own. All get it, since a newer glibc hides who lacks it.
LINK_HELPER = $(CXX) $(OPTIMISE) -pthread -static-libstdc++ \
	-Wl,--gc-sections,--push-state,--no-as-needed,-ldl,--pop-state $(LDFLAGS)
# A library that is loaded into the app keeps its C++ runtime and its zstd to itself.
LINK_GUEST = $(LINK_HELPER) -shared -static-libgcc -Wl,--exclude-libs,ALL,-z,defs,-z,nodelete

objects = $(patsubst %,$(OUT)/objects/%.o,$(patsubst $(GENERATED)/%,generated/%,$(1)))

.DEFAULT_GOAL := all
.SECONDEXPANSION:
include $(sort $(wildcard */part.mk))

.PHONY: all
all: $(ALL)

$(OUT)/objects/%.cc.o: %.cc
	mkdir -p $(@D)
	$(COMPILE_CXX) $(PART_FLAGS) $(CXXFLAGS) -c $< -o $@

$(OUT)/objects/generated/%.cc.o: $(GENERATED)/%.cc
	mkdir -p $(@D)
	$(COMPILE_CXX) $(PART_FLAGS) $(CXXFLAGS) -c $< -o $@

-include $(shell find $(OUT)/objects -name '*.d' 2>/dev/null)
