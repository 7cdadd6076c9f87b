MERGE_OBJECTS := $(call objects,$(wildcard merge/*.cc))
# Fused multiplication would round aligned times differently from aggregator/align/align-time.ts.
$(MERGE_OBJECTS): PART_FLAGS := -O3 -ffp-contract=off
