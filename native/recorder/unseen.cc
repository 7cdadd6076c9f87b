#include "recorder/unseen.h"

#include "base/json.h"
#include "recorder/info.h"
#include "recorder/keep_errno.h"
#include "recorder/lifecycle.h"

namespace rhpc {

void NoteUnseen(Unseen what, std::string_view text) {
  constexpr const char* kNames[] = {"mpi", "rccl", "gpu"};
  const KeepErrno keep_errno;
  Guarded([&] {
    const std::string entry = JsonObject().Add("what", kNames[static_cast<int>(what)]).Add("text", text).json();
    if (AddToInfoList("unseen", entry) && SpeaksForJob()) Say(text);
  });
}

}  // namespace rhpc
