PRELOAD_SOURCES += $(wildcard rocm/*.cc)
