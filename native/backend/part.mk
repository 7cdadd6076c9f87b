PRELOAD_SOURCES += $(wildcard backend/*.cc)
