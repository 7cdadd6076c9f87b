// rocprof-hpc-deliver STAGE_DIR: delivers what this user's ended jobs have left on this node, and prints each bundle.
#include <cstdio>
#include <system_error>

#include "delivery/delivery.h"
#include "delivery/private_folder.h"

namespace rhpc {
namespace {

// Whether all went well. A folder that is not there has been delivered, or never was.
template <typename Work>
bool Attempt(const std::string& stage_dir, Work work) {
  try {
    return work();
  } catch (const std::system_error& error) {
    if (error.code().value() == ENOENT && !dynamic_cast<const DeliveryError*>(&error)) return true;
    std::fprintf(stderr, "rocprof-hpc: traces stay in %s: %s\n", stage_dir.c_str(), error.what());
    return false;
  }
}

bool DeliverAll(const std::string& stage_dir) {
  RunFolder run{"", OpenUsersFolder(stage_dir, IfAbsent::kFail), {}};
  bool all_well = true;
  for (const std::string& key : ListFolder(Inside(run.parent, "."))) {
    all_well &= Attempt(stage_dir, [&] {
      run.key = key;
      run.folder = OpenPrivateFolder(run.parent, key, IfAbsent::kFail);
      const std::string bundle = DeliverIfFree(run);
      if (!bundle.empty()) std::puts(bundle.c_str());
      return true;
    });
  }
  return all_well;
}

}  // namespace
}  // namespace rhpc

int main(int count, char** words) {
  if (count != 2 || !*words[1]) {
    std::fputs("usage: rocprof-hpc-deliver STAGE_DIR\n", stderr);
    return 2;
  }
  return rhpc::Attempt(words[1], [&] { return rhpc::DeliverAll(words[1]); }) ? 0 : 1;
}
