PRELOAD_SOURCES += $(wildcard sampling/*.cc)
