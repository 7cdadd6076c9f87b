// rocprof-hpc-place APP…: prints, as JSON, the rank that the recorder will give APP here, whether that rank is chosen,
// and the folder of the job's traces. The site's rocprofv3 is told to write there too.
#include <cstdio>

#include "process/identity.h"
#include "process/path_keys.h"
#include "process/secrets.h"
#include "process/text.h"

int main(int count, char** arguments) {
  using namespace rhpc;
  const Variables variables = CurrentVariables();
  Identity identity = FindIdentity(variables);
  identity.command = MaskCommand({arguments + 1, arguments + count});
  const std::string folder = ExpandPathKeys(Setting("ROCPROF_OUTPUT_PATH"), identity, variables).common;
  JsonObject place;
  place.Add("rank", identity.rank).Add("chosen", identity.IsChosen());
  place.AddUnlessEmpty("folder", StartsWith(folder, "/") ? folder : LaunchFolder() + "/" + folder);
  puts(place.json().c_str());
}
