// Reads the statuses of Open MPI's requests in place, for an MPI_Waitall that ignores them.
//
// Every other call is simply given statuses of ours. But if all of this one's requests have ended before it begins,
// whether it reports a failed one depends on whether it has statuses, and so the job's fate would depend on us:
//
//                              with statuses   without
//   up to 5.0.9, if persistent  hidden          reported
//   from 5.0.10                 reported        hidden
//
// So such a call keeps its arguments. MPI_Request_get_status will not do: it makes progress, and shows no error.
#pragma once
#include "mpi/tables.h"

namespace rhpc::mpi {

// False if a request has yet to end, or the library is not Open MPI.
bool CopyStatusesIfAllEnded(Word requests, int count, Word statuses);

}  // namespace rhpc::mpi
