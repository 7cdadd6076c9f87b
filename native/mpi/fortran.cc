#include "mpi/fortran.h"

namespace rhpc::mpi {

__thread FortranCall fortran_call;

Word ForwardFortran(FORTRAN_WORDS(const Word)) {
  const FortranCall call = fortran_call;
  const auto next = reinterpret_cast<Word (*)(FORTRAN_WORDS(Word))>(NextDefinition(call.origin.symbol));
  ThreadState& thread = thread_state;
  if (thread.fortran_site || (thread.frame && IsNested(__builtin_frame_address(0), call.origin.symbol)) ||
      Attach() != Attachment::kRecording) {
    return next(FORTRAN_WORDS());
  }
  if (StartsMpi(call.function)) ExpectRank();
  ThreadLog* log = ThreadLog::Current();
  if (!log) return next(FORTRAN_WORDS());
  thread.fortran_site = call.origin.site;
  thread.fortran_start = Has(call.function, kPolls) ? 0 : Now();
  const Word result = next(FORTRAN_WORDS());
  // The binding answered by itself, as Open MPI's does for a wait on no requests.
  if (thread.fortran_site) {
    const Ticks end = Now();
    const void* site = SiteWithPath(call.origin.site, __builtin_frame_address(0));
    log->Post(CallEvent{thread.fortran_start ? thread.fortran_start : end, end, site, call.function});
  }
  thread.fortran_site = nullptr;
  return result;
}

}  // namespace rhpc::mpi
