# An app's exception must cross these frames without meeting our private C++ runtime, so they may not allocate.
MPI_CALL_SOURCES := mpi/fortran.cc mpi/error_handlers.cc $(addprefix $(GENERATED)/mpi_,entry_points.cc fortran.cc)
MPI_SOURCES := $(filter-out $(MPI_CALL_SOURCES),$(wildcard mpi/*.cc mpi/rows/*.cc)) $(GENERATED)/mpi_tables.cc
PRELOAD_SOURCES += $(MPI_CALL_SOURCES) $(MPI_SOURCES)

# Vector loads of what was just stored word by word would stall.
$(call objects,$(MPI_CALL_SOURCES)): PART_FLAGS := -fno-exceptions -fasynchronous-unwind-tables -fno-tree-vectorize
$(call objects,$(MPI_SOURCES)): PART_FLAGS := -fno-tree-vectorize
