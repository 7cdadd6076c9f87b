// A step of a batch job that makes no event leaves no trace. So that the job's report has a row for it, each of its
// first tasks adds a line to one file beside the traces as it exits.
#pragma once

namespace rhpc {

// Does nothing in a process that has recorded, nor in the children of the one that the user named.
void NotePlainStep(int exit_status);

}  // namespace rhpc
