// The callers of a recorded call, at the price of a look-up.
//
// A thread unwinds its stack once for each path, and notes where on the stack each return address lay. A later call
// from the same instruction and depth has that path if those words are still the same, so two callers of one wrapper
// are never confused. Programs repeat themselves, so the path that followed the last one before is tried first.
#pragma once
#include <cstdint>

namespace rhpc {
namespace call_paths {

struct Known {
  struct Word {
    const void* const* slot;
    const void* value;
  };

  // From the innermost word outwards, so it reads only where the stack is known to go on.
  [[gnu::always_inline]] __attribute__((no_sanitize("address", "thread"))) bool Holds(const void* from,
                                                                                      const void* at_frame) const {
    if (return_address != from || frame != at_frame) return false;
    for (const Word* word = words; word != words_end; word++) {
      if (*word->slot != word->value) return false;
    }
    return true;
  }

  const void *return_address, *frame;
  Word *words, *words_end;
  const void* site;
  Known *successor, *next_alike;
  uint64_t python_key;  // one that has any is nobody's successor, so that Holds can do without it
};

// The one that this thread expects next is its `successor`.
[[gnu::visibility("hidden"), gnu::tls_model("initial-exec")]] extern __thread Known* last;

[[gnu::noinline]] const void* Find(const void* return_address, const void* frame);

}  // namespace call_paths

// What to give Sink::Site for a call that returns there. `frame` is any address in a frame of ours below that, always
// the same one. Past the limits, it is the return address.
[[gnu::always_inline]] inline const void* SiteWithPath(const void* return_address, const void* frame) {
  call_paths::Known* const expected = call_paths::last->successor;
  if (__builtin_expect(!expected->Holds(return_address, frame), false)) return call_paths::Find(return_address, frame);
  call_paths::last = expected;
  return expected->site;
}

// For a call that a runtime reports from inside itself. Its path begins in our own code. Null past the limits.
const void* SiteOfReportedCall();

}  // namespace rhpc
