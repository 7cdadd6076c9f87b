MERGE_OBJECTS := $(call objects,$(wildcard merge/*.cc))
# Pairing up fields that were just stored one by one stalls the processor.
# Fused multiplication would round aligned times differently from aggregator/model/align-time.ts.
$(MERGE_OBJECTS): PART_FLAGS := -O3 -fno-tree-slp-vectorize -ffp-contract=off -fno-trapping-math
