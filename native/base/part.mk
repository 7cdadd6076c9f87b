PRELOAD_SOURCES += $(addprefix base/,allocation.cc heap.cc mapping.cc)
