// Finding the library, and the calls that start, steer and end it.
#include <string>

#include "mpi/calls.h"
#include "mpi/disguise.h"
#include "mpi/members.h"
#include "mpi/unseen.h"

namespace rhpc::mpi {
namespace {

void AnnounceRank(bool has_world) {
  int rank = 0, size = 0;
  if (has_world) OpenWorld();
  if (!FindWorldRank(rank, size)) return;
  SetRank(rank, size);
  SetInfo("mpi", JsonObject().Add("family", library.family_name).Add("version", library.Version()).json());
  const Ticks now = Now();
  if (ThreadLog* log = ThreadLog::Current()) log->Post(WorldEvent{now, now, rank, size});
}

// The first code counts: the same call comes by again through another tool.
void NoteAbort(int code) {
  static std::atomic<bool> noted{false};
  if (!noted.exchange(true)) Guarded([code] { NoteEnding("MPI_Abort(" + std::to_string(code) + ")"); });
}

Attachment AttachOnce() {
  HideWhatIsUndefined();
  if (!library.Find()) {
    NoteUnseenMpi(
        "this MPI library is not Open MPI, of the MPICH family or on the MPI 5 standard ABI, so MPI calls are not "
        "recorded");
    return Attachment::kUnknownLibrary;
  }
  // MPI_Init may have been reached by a way that does not lead through us.
  int initialized = 0;
  library.query.Initialized(&initialized);
  if (initialized) AnnounceRank(true);
  return IsOn("ROCPROF_HPC_MPI_TRACE") ? Attachment::kRecording : Attachment::kOnlyLifecycle;
}

}  // namespace

std::atomic<Attachment> attachment{Attachment::kNotYet};

Attachment Attach() {
  static const Attachment found = attachment = [] {
    Attachment outcome = Attachment::kUnknownLibrary;
    Guarded([&] { outcome = AttachOnce(); });
    return outcome;
  }();
  return found;
}

void Lifecycle::Begin(Origin origin, void* frame) {
  next_ = NextDefinition(origin.symbol);
  function_ = FunctionOf(origin.symbol);
  const bool nested = thread_state.frame && IsNested(frame, origin.symbol);
  // MPI_Abort often comes from an error handler, inside the call that failed.
  if (nested && function_ == kMPI_Abort) NoteAbort(code);
  if (nested || Attach() == Attachment::kUnknownLibrary) return;
  if (StartsMpi(function_)) ExpectRank();
  log_ = ThreadLog::Current();
  if (attachment != Attachment::kRecording) log_ = nullptr;
  Start(origin, frame);
  if (function_ == kMPI_Session_finalize && session) CloseSession(library.HandleAt(session));
  if (function_ == kMPI_Pcontrol && code == 1) SetPaused(false);
  if (log_ && function_ == kMPI_Finalize) {
    Show(AsFinalize());
  } else if (log_) {
    Show(Event());
  }
  // A launcher may kill this rank at any moment from here on, once another has ended.
  if (function_ == kMPI_Finalize || function_ == kMPI_Session_finalize) Flush();
  if (function_ == kMPI_Abort) NoteAbort(code);
}

void Lifecycle::Finish(int returned) {
  const int result = Stop(returned);
  if (log_ && function_ == kMPI_Finalize && result == 0) {
    log_->Post(AsFinalize());
  } else if (log_) {
    log_->Post(Event());
  }
  if (function_ == kMPI_Pcontrol && code == 0) SetPaused(true);
  if (function_ == kMPI_Pcontrol && code == 2) Flush();
  if (result != 0) return;
  Guarded([this] {
    if (function_ == kMPI_Session_init) OpenSession(library.HandleAt(session));
    if (StartsMpi(function_)) AnnounceRank(function_ != kMPI_Session_init);
  });
}

CollectiveEvent Lifecycle::AsFinalize() const { return {Event(), kNobody, library.world, 0, 0, {}, {}, 0}; }

}  // namespace rhpc::mpi
