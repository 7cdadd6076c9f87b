#include "mpi/unseen.h"

#include <dlfcn.h>

#include <cstdlib>

#include "mpi/call.h"
#include "process/modules.h"

namespace rhpc::mpi {
namespace {

// An MPI that is linked into the program itself cannot be wrapped. Only an MPI launcher's ranks look, so that other
// processes pay nothing.
[[gnu::constructor]] void NoticeStaticMpi() {
  if ((!std::getenv("PMIX_RANK") && !std::getenv("PMI_RANK")) || dlsym(RTLD_NEXT, "PMPI_Comm_rank")) return;
  dlerror();
  // Every MPI holds the names of its predefined datatypes, also when it is stripped.
  if (!ProgramHolds("MPI_LONG_DOUBLE_INT")) return;
  NoteUnseenMpi("MPI is linked statically, so its calls are not recorded; link it dynamically");
}

}  // namespace

void NoteUnseenMpi(const char* text) {
  NoteUnseen(Unseen::kMpi, text);
  ThreadLog::Current();
}

void NoteMpiPassesBy(const char* text) {
  if (!thread_state.frame && attachment != Attachment::kUnknownLibrary) NoteUnseenMpi(text);
}

}  // namespace rhpc::mpi
