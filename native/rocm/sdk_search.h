// Finds the rocprofiler-sdk that belongs to the app's own GPU runtime.
//
// That of another ROCm would bring a second copy of its compiler library, which aborts the process. So the site's SDK
// is never lent to a wheel's runtime, nor to that of another release.
#pragma once
#include <stdexcept>
#include <string>

namespace rhpc::rocm {

// Why GPU work cannot be recorded, in words for the user.
struct Untraceable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Loads the SDK, unless the app has, and gives its real path. `in_register` is any address in the app's
// rocprofiler-register. Throws Untraceable.
std::string LoadSdk(const void* in_register);

// The path by which the module that holds `address` was loaded. Empty for none.
std::string ModuleHolding(const void* address);

}  // namespace rhpc::rocm
