#include "recorder/destination.h"

#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "process/files.h"
#include "process/path_keys.h"
#include "process/text.h"
#include "recorder/info.h"
#include "recorder/lifecycle.h"
#include "recorder/own_threads.h"

namespace rhpc {
namespace {

std::string Absolute(const std::string& path) { return StartsWith(path, "/") ? path : LaunchFolder() + "/" + path; }

std::string QuotedForShell(const std::string& word) {
  constexpr char kPlain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%=";
  if (word.find_first_not_of(kPlain) == word.npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

bool IsRecordingToo(const Ancestor& ancestor) {
  const std::string tasks = "/proc/" + std::to_string(ancestor.pid) + "/task/";
  const std::vector<int> threads = ListNumbered(tasks);
  // The wrapper around a launcher may bear the same name, but as its main thread.
  return std::any_of(threads.begin(), threads.end(), [&](int thread) {
    return thread != ancestor.pid && ReadLine(tasks + std::to_string(thread) + "/comm") == kOwnThreadName;
  });
}

// A rank's children inherit its variables, and leave the talking to it.
bool IsSpokesman(const Identity& identity) {
  return SpeaksForJob() && std::none_of(identity.ancestors.begin(), identity.ancestors.end(), IsRecordingToo);
}

}  // namespace

std::string FindJobFolder(const Identity& identity, const Variables& variables) {
  std::string folder = Absolute(ExpandPathKeys(Setting("ROCPROF_OUTPUT_PATH"), identity, variables).common);
  while (folder.size() > 1 && folder.back() == '/') folder.pop_back();
  return folder;
}

Destination FindDestination(const Identity& identity, const Variables& variables) {
  const ExpandedPath folder = ExpandPathKeys(Setting("ROCPROF_OUTPUT_PATH"), identity, variables);
  const ExpandedPath name = ExpandPathKeys(Setting("ROCPROF_OUTPUT_FILE_NAME"), identity, variables);
  const ExpandedPath stage = ExpandPathKeys(Setting("ROCPROF_HPC_STAGE_DIR"), identity, variables);
  for (const std::string& key : {folder.unknown_key, name.unknown_key, stage.unknown_key}) {
    if (!key.empty()) Notice(key, key + " is not a path key, so it stays in the path as written");
  }
  const std::string job_folder = FindJobFolder(identity, variables);
  return {Absolute(folder.path) + "/" + name.path, job_folder, stage.path.empty() ? "" : Absolute(stage.path)};
}

void TellOfFailure(const Destination& destination, const Identity& identity, int error) {
  const bool staged = !destination.stage_dir.empty();
  const std::string& common = staged ? destination.stage_dir : destination.job_folder;
  const bool job_wide =
      error == ENOSPC || error == EDQUOT || error == ENOENT || access((common + "/.").c_str(), W_OK) != 0;
  if (job_wide && !IsSpokesman(identity)) return;
  const std::string folder = job_wide || staged ? common : FolderOf(destination.stem);
  const std::string whose = job_wide ? "traces" : "the trace of rank " + std::to_string(identity.rank);
  Say("cannot write " + whose + " to " + folder + ": " + std::generic_category().message(error) +
      ". The program goes on; name another folder with " + (staged ? "--stage-dir" : "-d"));
}

void TellHowToMerge(const Destination& destination, const Identity& identity) {
  if (!Setting("ROCPROF_HPC_WRAPPED").empty() || !IsSpokesman(identity)) return;
  Say("to merge the traces, run: rocprof-hpc report " + QuotedForShell(destination.job_folder));
}

}  // namespace rhpc
