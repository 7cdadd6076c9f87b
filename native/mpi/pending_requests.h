// Makes an MPI_Waitall that failed leave its requests as it would have without our statuses.
//
// From MPICH 4.2, one that ignores statuses frees all that are not persistent. With statuses it leaves those after the
// first failure pending. MPI cannot be asked which are persistent, so they are remembered.
#pragma once
#include "mpi/tables.h"

namespace rhpc::mpi {

void RememberPersistent(Handle request);
void ForgetPersistent(Handle request);

void FreePendingRequests(Word requests, int count);

}  // namespace rhpc::mpi
