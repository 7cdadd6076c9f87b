// Where -d and -o put this process's trace, and what the user is told about that.
#pragma once
#include <string>

#include "process/identity.h"

namespace rhpc {

struct Destination {
  // All absolute. The folder holds the traces of the whole job. Without --stage-dir, that is empty.
  std::string stem, job_folder, stage_dir;
};

Destination FindDestination(const Identity& identity, const Variables& variables);

// Its `job_folder`, without a word to the user.
std::string FindJobFolder(const Identity& identity, const Variables& variables);

// One message for the job: a rank other than the first speaks only of trouble that is likely its own.
void TellOfFailure(const Destination& destination, const Identity& identity, int error);

void TellHowToMerge(const Destination& destination, const Identity& identity);

}  // namespace rhpc
