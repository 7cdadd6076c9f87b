// What this process does that the recorder cannot see. The report says so, and holds the gap against no rank.
#pragma once
#include <string_view>

namespace rhpc {

// As in aggregator/model/process-info.ts.
enum class Unseen { kMpi, kRccl, kGpu };

// Adds to `unseen` in the process's info, once for each `text`. The rank that speaks for the job also prints it.
// `text` says what is missing, why, and any remedy, such as "MPI is linked statically, so its calls are not recorded".
// Any thread may call it, also before recording starts. It starts nothing, so a process may still leave no trace.
void NoteUnseen(Unseen what, std::string_view text);

}  // namespace rhpc
