// MPI calls that cannot be recorded.
#pragma once

namespace rhpc::mpi {

// Says so, and starts a trace, so that there is a report to say it too.
void NoteUnseenMpi(const char* text);

// The same, unless these are the calls that a recorded MPI makes of another, as one that translates ABIs does.
void NoteMpiPassesBy(const char* text);

}  // namespace rhpc::mpi
