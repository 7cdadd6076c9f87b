// Sends the MPI calls of libraries that are loaded at run time where destinations.h wants them.
//
// The loader errs both ways. It sends a private library's calls to us, even if they belong to a stub or another MPI,
// and it passes us by under RTLD_DEEPBIND or for dlsym on a library's handle. So the references of each new object are
// corrected before its constructors run, and dlsym's answers as they are given. A call costs nothing more for it.
#pragma once

namespace rhpc::mpi {

// From the object of this address, which dlopen has relocated and is about to initialise.
void RouteNewObjects(const void* address);

// Before dlsym. Null when the loader should answer for itself.
void* RouteLookUp(void* handle, const char* name, const void* caller);

}  // namespace rhpc::mpi
