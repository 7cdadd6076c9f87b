// fuzz-reader ROUNDS: builds an interpreter's memory by each layout, spoils words of it, and reads and weaves it.
// Prints how many reads gave frames, and how many gave none.
#include <cassert>
#include <cstdio>
#include <random>
#include <utility>
#include <vector>

#include "python/code.cc"
#include "python/functions.cc"
#include "python/layout.cc"
#include "python/lines.cc"
#include "python/pages.cc"
#include "python/reader.cc"
#include "python/weave.cc"

namespace {

using namespace rhpc;
using namespace rhpc::python;

constexpr uintptr_t kBase = 1 << 20, kLoop = 0x5000;
constexpr int kThreads = 3, kDepth = 5;

std::mt19937_64 random_word(1);
std::vector<char> memory;
std::vector<uintptr_t> fields, objects;
size_t reads = 0;

uintptr_t Make(size_t bytes = 256) {
  memory.resize(memory.size() + bytes);
  return objects.emplace_back(kBase + memory.size() - bytes);
}

template <typename Value = uintptr_t>
void Set(uintptr_t address, std::common_type_t<Value> value) {
  std::memcpy(&memory[address - kBase], &value, sizeof value);
  fields.push_back(address);
}

uintptr_t MakeCode(const Interpreter& python, int depth) {
  const Layout& at = *python.layout;
  const uintptr_t code = Make(), text = Make(), lines = Make();
  Set(text + at.object.type, python.text_type);
  Set(text + at.text.length, 1);
  Set(text + at.text.state, 0b11001 << at.text.kind_bit);
  Set(text + at.text.ascii_data, 'a' + depth);
  Set(lines + at.object.type, python.bytes_type);
  Set(lines + at.object.bytes_size, 2);
  // Two lines on.
  Set(lines + at.object.bytes_data, at.minor == 9 ? 0x0200 : at.minor == 10 ? 0x0210 : 0x04EF);
  Set(code + at.object.type, python.code_type);
  Set(code + at.code.file, text);
  Set(code + at.code.name, text);
  Set(code + at.code.lines, lines);
  Set<int>(code + at.code.first_line, 10 * depth + 1);
  return code;
}

uintptr_t MakeThread(const Interpreter& python, int id) {
  const Layout& at = *python.layout;
  uintptr_t frame = 0, c_frame = Make();
  const auto push = [&](uint8_t mark) {
    const uintptr_t caller = std::exchange(frame, Make());
    Set(frame + at.frame.previous, caller);
    if (at.frame.mark) Set<uint8_t>(frame + at.frame.mark, mark);
  };
  for (int depth = 0; depth < kDepth; depth++) {
    if (at.minor >= 12) push(3);
    push(1);
    const uintptr_t code = MakeCode(python, depth), outer = std::exchange(c_frame, Make());
    Set(frame + at.frame.code, code);
    Set(frame + at.frame.instruction, at.minor < 11 ? 1 : code + at.code.bytecode + 2);
    if (at.frame.copy) Set(frame + at.frame.copy, 0);
    Set(c_frame + at.c_frame.previous, outer);
    if (at.minor >= 11) Set(c_frame + at.c_frame.frame, frame);
  }
  const uintptr_t state = Make(), pthread = Make();
  Set(pthread + python.thread_id_in_pthread, id);
  Set(state + at.thread.pthread, pthread);
  if (at.thread.frame) Set(state + at.thread.frame, frame);
  if (at.thread.c_frame) Set(state + at.thread.c_frame, c_frame);
  return state;
}

Interpreter MakeInterpreter(int minor) {
  memory.clear(), fields.clear(), objects.clear();
  Interpreter python;
  python.layout = LayoutOf(0x030000F0 | std::min(minor, 12) << 16, {});
  Layout& at = *python.layout;
  // The offsets of the later ones are whatever the interpreter says.
  if ((at.minor = minor) > 12) at.thread.frame = std::exchange(at.thread.c_frame, 0);
  if (minor == 14) at.frame.copy = 80, at.code.copies = 184, at.text.kind_bit = 8;
  python.runtime = Make(1024), python.code_type = 1, python.text_type = 2, python.bytes_type = 3;
  python.thread_id_in_pthread = 16, python.evaluation_loop = kLoop;
  const uintptr_t interpreter = Make(1024);
  Set(python.runtime + at.runtime.interpreters, interpreter);
  Set(interpreter + at.interpreter.next, 0);
  uintptr_t link = interpreter + at.interpreter.threads;
  for (int id = 1; id <= kThreads; id++) {
    const uintptr_t state = MakeThread(python, id);
    Set(link, state);
    Set(state + at.thread.interpreter, interpreter);
    Set(link = state + at.thread.next, 0);
  }
  Make(2 * 4096);
  return python;
}

uintptr_t Senseless() {
  const uintptr_t object = objects[random_word() % objects.size()], any = random_word();
  const uintptr_t choices[] = {0, any, any % 300, -(any % 300), any >> any % 64, object, object, object + any % 256};
  return choices[random_word() % std::size(choices)];
}

}  // namespace

bool rhpc::KeepHeadroom() { return true; }

size_t rhpc::ReadMemory(uintptr_t address, void* into, size_t bytes) {
  reads++;
  if (address - kBase > memory.size() - bytes) return 0;
  std::memcpy(into, &memory[address - kBase], bytes);
  return bytes;
}

int main(int, char** arguments) {
  static PythonStack frames;
  static Stack stack, scratch;
  int found = 0, refused = 0;
  for (int minor = 9; minor <= 14; minor++) {
    const Interpreter python = MakeInterpreter(minor);
    const std::vector<char> sound = memory;
    const auto reader = std::make_unique<Reader>(python);
    int64_t now_ns = 0;
    for (int round = 0; round < std::atoi(arguments[1]); round++) {
      memory = sound;
      for (int left = 1 << random_word() % 7; left > 0; left--) {
        const uintptr_t word = Senseless();
        std::memcpy(&memory[fields[random_word() % fields.size()] - kBase], &word, sizeof word);
      }
      stack.size = random_word() % (round % 8 ? 12 : Stack::kMostFrames + 1), stack.flags = random_word() % 16;
      for (size_t i = 0; i < stack.size; i++)
        stack.frames[i] = {Senseless(), random_word() % 2 * kLoop, Senseless(), nullptr};
      reads = 0;
      const bool has_frames = reader->Read(1 + round % kThreads, now_ns += 100'000'000, frames);
      assert(reads < 40'000);
      ++(has_frames ? found : refused);
      if (!has_frames) continue;
      Weave(python, frames, round % 2, scratch, stack);
      const auto count = [](const auto& in, auto holds) {
        return std::count_if(in.frames, in.frames + in.size, holds);
      };
      assert(count(stack, [](auto& frame) { return frame.python; }) ==
             count(frames, [](auto& frame) { return frame.source.function; }));
      AddAsCallers(python, frames, stack);
    }
    // It is none the worse for it.
    memory = sound;
    const bool has_frames = reader->Read(kThreads, now_ns + 1'000'000'000, frames);
    assert(has_frames && frames.size == kDepth && !frames.is_cut);
    for (int depth = 0; depth < kDepth; depth++)
      assert(frames.frames[kDepth - 1 - depth].source.line == 10 * depth + 3);
  }
  std::printf("%d %d\n", found, refused);
}
