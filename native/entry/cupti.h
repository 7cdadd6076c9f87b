#pragma once
#include "backend/wrapped_library.h"

namespace rhpc {

extern WrappedLibrary cupti_library;

// What dlsym should answer for `name`, having found `found`. As WrappedLibrary::Substitute.
void* SubstituteCupti(const char* name, void* found, const void* caller);

}  // namespace rhpc
