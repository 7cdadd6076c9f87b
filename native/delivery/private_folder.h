// A folder that only this user can enter, under one that all may write to. Failures throw std::system_error.
//
// Each step of the way is opened from the one before, and all later paths lead through the descriptor. So another
// user can neither plant a link on the way nor swap a folder afterwards.
#pragma once
#include <string>

#include "process/files.h"

namespace rhpc {

enum class IfAbsent { kMake, kFail };

// STAGE_DIR/rocprof-hpc-UID.
Descriptor OpenUsersFolder(const std::string& stage_dir, IfAbsent if_absent);

Descriptor OpenPrivateFolder(const Descriptor& parent, const std::string& name, IfAbsent if_absent);

std::string Inside(const Descriptor& folder, const std::string& name);

// As flock. False if LOCK_NB was given and it is taken.
bool Lock(const Descriptor& file, int operation);

}  // namespace rhpc
