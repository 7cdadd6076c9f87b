#include "process/preload.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/switches.h"
#include "process/text.h"

namespace rhpc {
namespace {

constexpr std::string_view kPreload = "LD_PRELOAD=";
constexpr size_t kMostStackBytes = 32 << 10;

const char* own_path = "";

[[gnu::constructor]] void NoteOwnPath() {
  if (Dl_info module{}; dladdr(&own_path, &module)) own_path = module.dli_fname;
}

// `start` is a name with its equals sign.
std::string_view ValueIn(Words variables, std::string_view start) {
  for (Words entry = variables; entry && *entry; entry++) {
    if (std::strncmp(*entry, start.data(), start.size()) == 0) return *entry + start.size();
  }
  return "";
}

size_t CountOf(Words variables) {
  size_t count = 0;
  while (variables[count]) count++;
  return count;
}

// The loader splits its list at blanks, so from a folder with one, the library goes by the search path.
std::string_view OwnName() { return std::strpbrk(own_path, " \t") ? BaseName(own_path) : own_path; }

}  // namespace

size_t RoomToRestorePreload(Words variables) {
  const std::string_view list = ValueIn(variables, kPreload);
  if (list.empty() || list.find(BaseName(own_path)) != list.npos) return 0;
  // Without the front's variables the library would not know where to write, and after a chroot it may be gone.
  if (ValueIn(variables, "ROCPROF_HPC_LAUNCH_FOLDER=").empty() || access(own_path, R_OK) != 0) return 0;
  if (MeansOn(ValueIn(variables, "ROCPROF_HPC_DISABLE="))) return 0;
  const size_t bytes = (CountOf(variables) + 1) * sizeof(char*) + kPreload.size() + OwnName().size() + list.size() + 2;
  return bytes <= kMostStackBytes ? bytes : 0;
}

Words RestorePreload(Words variables, void* room) {
  const std::string_view list = ValueIn(variables, kPreload);
  const size_t count = CountOf(variables);
  auto** restored = static_cast<char**>(room);
  char* const entry = reinterpret_cast<char*>(restored + count + 1);
  std::replace_copy_if(
      variables, variables + count + 1, restored, [](char* old) { return old && StartsWith(old, kPreload); }, entry);
  // Ours goes first, as in the front. But AddressSanitizer ends a program in which it is not first.
  const bool is_first = list.find("asan") == list.npos;
  char* end = entry;
  for (const std::string_view part : {kPreload, is_first ? OwnName() : list, {":", 1}, is_first ? list : OwnName()}) {
    end = std::copy(part.begin(), part.end(), end);
  }
  *end = '\0';
  return restored;
}

}  // namespace rhpc
