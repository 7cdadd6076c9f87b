// Who this process is in its job.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "process/settings.h"

namespace rhpc {

struct Ancestor {
  int pid;
  std::string name;
};

struct Identity {
  std::string host;
  int pid = 0;
  int rank = 0;
  std::string rank_source = "none";
  std::optional<int> size, local_rank;
  std::string job, run;
  std::vector<std::string> command;  // masked
  std::vector<Ancestor> ancestors;

  // Whether `--ranks` takes it.
  bool IsChosen() const;

  // The lowest chosen rank speaks for the job.
  bool IsFirstChosen() const;

  // How many ranks write a trace. Where the job's size is unknown, one for each CPU of this node may.
  uint64_t TraceCount() const;

  void AddTo(JsonObject& info) const;
};

// By the word of the innermost launcher.
Identity FindIdentity(const Variables& variables);

// Empty outside a batch job.
std::string_view JobOf(const Variables& variables);

// It has its rank from its parent, which has none or another.
bool IsLaunchersChild(const Identity& identity, const Variables& variables);

}  // namespace rhpc
