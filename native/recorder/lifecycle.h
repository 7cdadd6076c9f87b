// When recording starts and ends, and who this process is. These are slow paths, for any thread.
#pragma once
#include <exception>
#include <new>
#include <string_view>

#include "process/identity.h"

namespace rhpc {

// MPI's word on who this process is. Call ExpectRank before MPI_Init and before asking for its log: the process is
// then recorded until SetRank tells whether it is chosen.
void ExpectRank();
void SetRank(int rank, int size);

// As known so far. The size is 0 if unknown.
int Rank();
int Size();

// The time 0 of this process's trace, on CLOCK_BOOTTIME.
uint64_t OriginBootNs();

// Returns once all that was posted is written, or after a second. For MPI_Finalize and the like.
void Flush();

// Records why the process is about to end, such as "MPI_Abort(3)", and flushes.
void NoteEnding(std::string_view how);

// For the recorder itself.

struct Intake;
class Session;

// Starts recording if that has not been tried. Null when nothing is recorded.
Intake* OpenIntake();

// Null unless this very process is recording: a child of vfork is not. Safe in a signal handler.
Session* OwnSession();

bool IsIdle();
bool IsRecording();
bool HasEnded();
bool IsAwaitingRank();
Identity CurrentIdentity();
int IdentityVersion();
bool SpeaksForJob();

// Once the trace is finished and the recorder's threads are gone, the next event may start another.
void AllowNewTrace();

// For good. Tells the reason, if there is one.
void StopRecording(std::string_view reason = {});

template <typename Work>
void Guarded(Work work) {
  try {
    work();
  } catch (const std::bad_alloc&) {
    StopRecording("the process is out of memory");
  } catch (const std::exception& error) {
    StopRecording(error.what());
  }
}

}  // namespace rhpc
