# Lays the stand-ins out under OUT as one ROCm installation for each SDK version.
OUT ?= $(abspath ../../../.cache/rocm)
VERSIONS := 0.4.0 0.5.0 0.6.0 0.7.0 1.0.0 1.3.2
RELEASE_0.4.0 := 6.2.4
RELEASE_0.5.0 := 6.3.3
RELEASE_0.6.0 := 6.4.1
RELEASE_0.7.0 := 6.5.0
RELEASE_1.0.0 := 7.0.0
RELEASE_1.3.2 := 7.14.0
COMPILE := g++ -std=c++17 -fPIC -pthread
LINK_APP = -rdynamic -L$(OUT)/$*/lib -lrocprofiler-sdk -Wl,--disable-new-dtags,-rpath,$(OUT)/$*/lib

.PHONY: all
.SECONDARY:
all: $(VERSIONS:%=$(OUT)/%/bin/program)

$(OUT)/%.o: %.cc sdk.h register.h hip/hip_runtime.h
	mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(OUT)/%/lib/librocprofiler-register.so.0: $(OUT)/register.o
	mkdir -p $(@D)
	$(COMPILE) -shared -Wl,-soname,$(@F) $< -o $@

$(OUT)/%/lib/librocprofiler-sdk.so: release.cc $(OUT)/sdk.o $(OUT)/counters.o $(OUT)/runtime.o \
		$(OUT)/%/lib/librocprofiler-register.so.0
	$(COMPILE) -shared -Wl,-Bsymbolic-functions -DSDK_VERSION=$$(printf %d%02d%02d $(subst ., ,$*) | sed 's/^0*//') \
		$^ -Wl,-rpath,'$$ORIGIN' -o $@.$*
	ln -sf $(@F).$* $@

$(OUT)/%/bin/program: $(OUT)/program.o $(OUT)/%/lib/librocprofiler-sdk.so Makefile
	mkdir -p $(@D) $(OUT)/$*/.info
	echo $(RELEASE_$*) > $(OUT)/$*/.info/version
	printf '#!/bin/sh\nexec g++ -I%s "$$@" %s\n' '$(CURDIR)' '$(LINK_APP)' > $(@D)/hipcc
	chmod +x $(@D)/hipcc
	ln -sf $(CURDIR)/rocprofv3 $(@D)/rocprofv3
	$(COMPILE) $< $(LINK_APP) -o $@
