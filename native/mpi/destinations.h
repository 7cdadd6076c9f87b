// Where a reference to an MPI function must lead, given the definition that it would have reached without us.
//
// A wrapper passes all its calls to one definition, so it may only take the references that would have reached that
// one. All others go straight to their own: those of a serial stub, or of a second MPI. The MPI that is recorded is the
// one that the program is linked with, or else the first to be loaded. A stub is told by its lack of PMPI_ names.
#pragma once
#include "mpi/scopes.h"

namespace rhpc::mpi {

// Once, before the others.
void NoteStart(const Scopes& scopes);
size_t ObjectsAtStart();
bool WasLoadedAtStart(const void* address);

// Whether the program, or a library that is preloaded before us, defines it.
bool IsDefinedBeforeUs(const Scopes& scopes, const char* name);

// Our wrapper, `alone` itself, or for a call that starts a second MPI a function that tells of it first.
void* DestinationOf(Scopes& scopes, unsigned symbol, void* alone);

// An address in the library of the MPI that is recorded, or null if none is loaded.
const void* RecordedMpi();

// The program is linked with a library that has MPI's names but no PMPI_ ones. It takes all calls that reach us.
bool IsLinkedWithStub();

// What the references that were sent to a private library's wrapper expect of it, or null.
void* PromisedDefinition(unsigned symbol);

}  // namespace rhpc::mpi
