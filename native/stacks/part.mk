PRELOAD_SOURCES += $(wildcard stacks/*.cc)
