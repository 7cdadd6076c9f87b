// The loaded rocprofiler-sdk, whichever family it is of.
#pragma once
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "rocprofiler/declarations.h"

namespace rhpc::sdk {

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Functions {
#define RHPC_DECLARE(name, parameters) Status(*name) parameters;
  RHPC_SDK_FUNCTIONS(RHPC_DECLARE)
  RHPC_SDK_COUNTER_FUNCTIONS(RHPC_DECLARE)
  RHPC_SDK_OPTIONAL_FUNCTIONS(RHPC_DECLARE)
#undef RHPC_DECLARE
  const char* (*get_status_string)(Status);
};

// Filled in by Bind.
extern Functions api;

// Takes the functions from a `dlopen` handle. Throws Failure if one that tracing needs is missing.
void Bind(void* library);

// Throws Failure if one of RHPC_SDK_COUNTER_FUNCTIONS is missing.
void RequireCounterFunctions();

uint32_t Version();
std::string VersionText(uint32_t version);

// Throws Failure, naming `what` was tried and the SDK's reason.
void Check(Status status, std::string_view what);

// A tracing domain. Its numbers differ between releases, so they are looked up by name.
class Domain {
 public:
  explicit Domain(std::string_view name);

  bool exists() const { return kind_ > 0; }
  int kind() const { return kind_; }
  const std::string& name() const { return name_; }

  // Names by operation number, as SDK 1.0 has them. They last as long as the SDK; a gap is an empty name.
  const std::vector<const char*>& operations() const { return operations_; }

  // -1 if this release has no such operation.
  int Find(std::string_view operation) const;

 private:
  std::string name_;
  int kind_ = 0;
  std::vector<const char*> operations_;
};

// All readable devices of the node, CPUs too.
std::vector<Agent> Agents();

// A GPU's place among all of its node's, also those that a device cgroup hides from this process.
uint64_t IndexOf(const Agent& gpu);

}  // namespace rhpc::sdk
