// The variables that a trace keeps, as JSON. Traces get mailed around, so it is only those that bear on speed, and
// secrets are masked.
#pragma once
#include <string>

#include "process/settings.h"

namespace rhpc {

std::string EnvironmentJson(const Variables& variables);
std::string SlurmJson(const Variables& variables);
std::string ConfigurationJson();

}  // namespace rhpc
