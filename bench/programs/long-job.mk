# Run from native/ by bench/generate/long-job.ts.
include Makefile

THINNING := $(patsubst %,recorder/%.cc,history layout rows sample_totals stretches tail thinner totals)

../.cache/long-job/driver: $(OUT)/objects/long-job.o $(call objects,$(THINNING)) $(FORMAT_OBJECTS) $(ZSTD_LIBRARY)
	$(CXX) -pthread $^ -o $@.new
	mv $@.new $@

$(OUT)/objects/long-job.o: ../bench/programs/long-job.cc
	$(COMPILE_CXX) -c $< -o $@
