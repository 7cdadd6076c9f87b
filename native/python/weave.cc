#include "python/weave.h"

#include <algorithm>

#include "records.h"

namespace rhpc::python {
namespace {

// Before which native frame each of Python's goes. Those beyond the end of a cut stack go last.
void FindSlots(const Interpreter& python, const PythonStack& frames, const Stack& native, uint16_t* slots) {
  const auto is_loop = [&](const StackFrame& frame) { return frame.entry == python.evaluation_loop; };
  const bool is_cut = native.flags & SampleFlag::kCut;
  // 3.9 leaves no address, but there each frame has a call of the loop to itself, so they are counted off. The calls
  // that are missed are in a part of the loop that the compiler has split off, and are taken to be the innermost.
  const size_t loops = std::count_if(native.frames, native.frames + native.size, is_loop);
  const size_t missed = is_cut || frames.is_cut || loops > frames.size ? 0 : frames.size - loops;
  size_t slot = 0, placed = 0;
  for (size_t i = 0; i < frames.size; i++) {
    const PythonStack::Frame& frame = frames.frames[i];
    if (frame.is_loops_outermost && frame.loop_at) {
      while (slot < native.size && native.frames[slot].top <= frame.loop_at) slot++;
    } else if (frame.is_loops_outermost || i + 1 == frames.size) {
      if (placed > missed && slot < native.size) slot++;
      while (slot < native.size && !is_loop(native.frames[slot])) slot++;
    } else {
      continue;
    }
    while (placed <= i) slots[placed++] = slot;
  }
}

// What starts the program or a thread says nothing, and would set whole stacks apart from cut ones.
bool OnlyStarts(const Interpreter& python, const StackFrame& frame) {
  return python.IsMachinery(frame) || python.c_library.Contains(frame.address) ||
         python.program.Contains(frame.address);
}

void AddLine(const SourceLine& source, Stack& stack) {
  const auto [function, line] = source;
  if (function) stack.Add({static_cast<uintptr_t>(line), static_cast<uintptr_t>(function->first_line), 0, function});
}

}  // namespace

void Weave(const Interpreter& python, const PythonStack& frames, bool is_of_one_moment, Stack& scratch, Stack& woven) {
  scratch.size = woven.size, scratch.flags = woven.flags;
  std::copy_n(woven.frames, woven.size, scratch.frames);
  const Stack& native = scratch;
  uint16_t slots[PythonStack::kMostFrames];
  FindSlots(python, frames, native, slots);

  const size_t outermost = slots[frames.size - 1];
  size_t end = frames.is_cut ? outermost : native.size;
  while (end > outermost && OnlyStarts(python, native.frames[end - 1])) end--;

  woven.size = 0;
  woven.flags = (native.flags & ~SampleFlag::kCut) | (frames.is_cut ? SampleFlag::kCut : 0) |
                (frames.is_collecting ? SampleFlag::kCollecting : 0);
  size_t next = is_of_one_moment ? 0 : outermost, room = Stack::kMostFrames - frames.size;
  const auto add_native_before = [&](size_t slot) {
    for (; next < slot; next++) {
      if (!python.IsMachinery(native.frames[next]) && room > 0) room--, woven.Add(native.frames[next]);
    }
  };
  for (size_t i = 0; i < frames.size; i++) {
    add_native_before(slots[i]);
    AddLine(frames.frames[i].source, woven);
  }
  add_native_before(end);
}

void AddAsCallers(const Interpreter& python, const PythonStack& frames, Stack& stack) {
  while (stack.size > 1 && OnlyStarts(python, stack.frames[stack.size - 1])) stack.size--;
  for (size_t i = 0; i < frames.size; i++) AddLine(frames.frames[i].source, stack);
  stack.flags = (stack.flags & ~SampleFlag::kCut) | (frames.is_cut ? SampleFlag::kCut : 0);
}

}  // namespace rhpc::python
