PRELOAD_SOURCES += $(wildcard entry/*.cc)
# See the note on the tail call there.
$(call objects,entry/dlsym.cc): override CXXFLAGS += -O2 -foptimize-sibling-calls -fno-sanitize=all
