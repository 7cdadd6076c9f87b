#include "mpi/unseen.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "mpi/call.h"

namespace rhpc::mpi {
namespace {

constexpr size_t kMostSearchedBytes = 64 << 20;

// Every MPI holds the names of its predefined datatypes, also when it is stripped. The program is the first object.
int ProgramHoldsMpi(dl_phdr_info* program, size_t, void* holds) {
  constexpr std::string_view kName = "MPI_LONG_DOUBLE_INT";
  for (int i = program->dlpi_phnum; i-- > 0 && !*static_cast<bool*>(holds);) {
    const ElfW(Phdr)& header = program->dlpi_phdr[i];
    if (header.p_type != PT_LOAD || (header.p_flags & (PF_R | PF_W)) != PF_R) continue;
    const void* start = reinterpret_cast<const void*>(program->dlpi_addr + header.p_vaddr);
    const size_t bytes = std::min<size_t>(header.p_filesz, kMostSearchedBytes);
    *static_cast<bool*>(holds) = memmem(start, bytes, kName.data(), kName.size());
  }
  return 1;
}

// An MPI that is linked into the program itself cannot be wrapped. Only an MPI launcher's ranks look, so that other
// processes pay nothing.
[[gnu::constructor]] void NoticeStaticMpi() {
  if ((!std::getenv("PMIX_RANK") && !std::getenv("PMI_RANK")) || dlsym(RTLD_NEXT, "PMPI_Comm_rank")) return;
  dlerror();
  bool holds = false;
  dl_iterate_phdr(ProgramHoldsMpi, &holds);
  if (holds) NoteUnseenMpi("MPI is linked statically, so its calls are not recorded; link it dynamically");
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
