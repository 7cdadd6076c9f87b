#include "python/reader.h"

namespace rhpc::python {
namespace {

constexpr int kAttempts = 4;
constexpr uint8_t kFirstOwnerOnCStack = 3;
constexpr uint32_t kActiveStatus = 1 << 4;

}  // namespace

bool Reader::Read(int thread, int64_t now_ns, PythonStack& stack, size_t most_links) {
  for (int attempt = 1; attempt <= kAttempts; attempt++) {
    const uintptr_t state = StateOf(thread);
    if (!state) return false;
    if (TryToRead(state, now_ns, stack, most_links, attempt == kAttempts)) return stack.size > 0;
  }
  return false;
}

bool Reader::ReadOwn(uintptr_t state, int64_t now_ns, PythonStack& stack, size_t most_links) {
  pages_.Forget();
  return TryToRead(state, now_ns, stack, most_links, true) && stack.size > 0;
}

bool Reader::TryToRead(uintptr_t state, int64_t now_ns, PythonStack& stack, size_t most_links, bool is_last_try) {
  const Walk walk = WalkFrames(state, most_links, stack);
  if (walk == Walk::kTorn || (walk == Walk::kEndsEarly && !is_last_try)) return false;
  stack.is_cut |= walk == Walk::kEndsEarly;
  stack.holds_gil = layout_.minor >= 12 ? pages_.At<uint32_t>(state + layout_.thread.status) & kActiveStatus
                                        : pages_.At(python_.runtime + layout_.runtime.gil_holder) == state;
  const uintptr_t interpreter = pages_.At(state + layout_.thread.interpreter);
  stack.is_collecting = stack.holds_gil && pages_.At<int>(interpreter + layout_.interpreter.collecting) != 0;
  return NameFrames(now_ns, stack);
}

uintptr_t Reader::StateOf(int thread) {
  pages_.Forget();
  if (pages_.At(python_.runtime + layout_.runtime.finalizing)) return 0;
  Known& known = known_[static_cast<unsigned>(thread) % std::size(known_)];
  if (known.thread == thread && pages_.At(known.state + layout_.thread.pthread) == known.pthread &&
      InnermostFrame(known.state)) {
    return known.state;
  }
  const uintptr_t state = FindState([thread](int other) { return other == thread; });
  known = {state ? thread : 0, state, state ? pages_.At(state + layout_.thread.pthread) : 0};
  return state;
}

uintptr_t Reader::InnermostFrame(uintptr_t state) {
  if (layout_.thread.frame) return pages_.At(state + layout_.thread.frame);
  return pages_.At(pages_.At(state + layout_.thread.c_frame) + layout_.c_frame.frame);
}

// A generator that yields meanwhile loses its link to its caller, and would pass for the outermost frame. Each version
// has something that shows it: the frame is not executing, C frames are left over, or no entry frame follows.
Reader::Walk Reader::WalkFrames(uintptr_t state, size_t most_links, PythonStack& stack) {
  const int minor = layout_.minor;
  const bool follows_c_frames = minor == 10 || minor == 11;
  uintptr_t c_frame = follows_c_frames ? pages_.At(state + layout_.thread.c_frame) : 0;
  bool has_ended_well = true;
  stack.size = stack.key = 0;
  uintptr_t frame = InnermostFrame(state);
  for (size_t steps = 0; frame && steps < most_links; steps++) {
    const uint8_t mark = pages_.At<uint8_t>(frame + layout_.frame.mark);
    if (minor >= 12 && mark >= kFirstOwnerOnCStack) {
      if (stack.size > 0 && !has_ended_well) {
        stack.frames[stack.size - 1].is_loops_outermost = true;
        stack.frames[stack.size - 1].loop_at = frame;
      }
      has_ended_well = true;
    } else {
      if (stack.size == PythonStack::kMostFrames) break;
      const uintptr_t instruction = frame + layout_.frame.instruction;
      const Position position = {pages_.At(frame + layout_.frame.code) & ~uintptr_t{3},
                                 minor < 11 ? pages_.At<uint32_t>(instruction) : pages_.At(instruction),
                                 layout_.frame.copy ? pages_.At<int32_t>(frame + layout_.frame.copy) : 0};
      const bool is_outermost = minor < 11 || (minor == 11 && mark);
      stack.frames[stack.size++] = {position, {}, is_outermost, is_outermost ? c_frame : 0};
      stack.key = MixKey(stack.key, position.code, position.instruction);
      if (is_outermost && c_frame) c_frame = pages_.At(c_frame + layout_.c_frame.previous);
      has_ended_well = minor == 9 ? mark : is_outermost;
    }
    frame = pages_.At(frame + layout_.frame.previous);
  }
  stack.is_cut = frame != 0;
  if (c_frame && pages_.At(c_frame + layout_.c_frame.previous)) has_ended_well = false;
  if (pages_.failed()) return Walk::kTorn;
  return has_ended_well || stack.is_cut ? Walk::kWhole : Walk::kEndsEarly;
}

bool Reader::NameFrames(int64_t now_ns, PythonStack& stack) {
  for (size_t i = 0; i < stack.size; i++) {
    PythonStack::Frame& frame = stack.frames[i];
    const std::optional<SourceLine> source = i == 0 ? code_.Read(frame.position) : code_.Recall(frame.position, now_ns);
    if (!source) return false;
    frame.source = *source;
  }
  return true;
}

}  // namespace rhpc::python
