PRELOAD_SOURCES += $(wildcard python/*.cc)
