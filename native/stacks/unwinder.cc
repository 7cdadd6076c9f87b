#include "stacks/unwinder.h"

#include "records.h"
#include "stacks/calls.h"

namespace rhpc {
namespace {

using Saved = UnwindRule::Saved;

constexpr size_t kMostSearchedBytes = 64 << 10;

// Words that look like code and are looked into, for one stack.
constexpr int kMostTrials = 64;

// AArch64 keeps a signature in the upper bits.
uintptr_t Unsigned(uintptr_t return_address) {
#if defined(__aarch64__)
  return return_address & ((uintptr_t{1} << 48) - 1);
#else
  return return_address;
#endif
}

}  // namespace

void Unwinder::Unwind(const Registers& registers, std::string_view copy, Stack& stack, uintptr_t* slots) {
  code_.Refresh();
  memory_.Reset(registers.sp(), copy);
  trials_left_ = kMostTrials;
  stack.size = 0;
  stack.flags = SampleFlag::kCut;
  for (Position position{registers, true};;) {
    const UnwindRule* rule = code_.RuleAt(position.instruction());
    StackFrame frame{position.instruction(), rule ? rule->entry : 0, 0, nullptr};
    Step step = StepByTable(position);
    if (step == Step::kFailed && StepBySearch(position, frame.entry)) step = Step::kTaken;
    if (step == Step::kTaken) frame.top = position.registers.sp();
    if (!stack.Add(frame)) return;
    if (slots) slots[stack.size - 1] = step == Step::kTaken ? position.slot : 0;
    if (step == Step::kOutermost) stack.flags = 0;
    if (step != Step::kTaken) return;
  }
}

// Changes the position only if the step is taken.
Unwinder::Step Unwinder::StepByTable(Position& position) {
  const Registers& own = position.registers;
  const UnwindRule* rule = code_.RuleAt(position.instruction());
  if (!rule) return Step::kFailed;
  if (std::end(rule->saved)[-1].where == Saved::kLost) return Step::kOutermost;
  const auto top = TopOf(*rule, own);
  // A signal's handler may have a stack of its own. A function that has called none may have no frame.
  if (!top || (!rule->is_signal_frame && *top < own.sp() + !position.is_interrupted)) return Step::kFailed;

  Position caller{{}, rule->is_signal_frame};
  for (size_t index = 0; index < std::size(rule->saved); index++) {
    const auto [where, base, offset] = rule->saved[index];
    const unsigned number = Registers::kFollowed[index];
    const auto from = where == Saved::kFromTop ? top : where == Saved::kFromRegister ? own.Get(base) : std::nullopt;
    caller.slot = from ? *from + offset : 0;
    // In an epilogue, a register that has been popped lies below the stack pointer and is back in its place.
    const bool is_unchanged = where == Saved::kUnchanged || (from && caller.slot < own.sp());
    const auto value = is_unchanged                  ? own.Get(number)
                       : where == Saved::kInRegister ? own.Get(base)
                       : from                        ? memory_.WordAt(caller.slot)
                                                     : std::nullopt;
    if (value) caller.registers.Set(number, *value);
  }
  const auto return_address = caller.registers.Get(Registers::kReturnAddress);
  if (!return_address) return Step::kFailed;
  caller.registers.pc = Unsigned(*return_address);
  caller.registers.known &= ~(uint32_t{1} << Registers::kReturnAddress);
  caller.registers.Set(Registers::kStackPointer, *top);
  if (!code_.ModuleAt(caller.instruction())) return Step::kFailed;
  position = caller;
  return Step::kTaken;
}

std::optional<uintptr_t> Unwinder::TopOf(const UnwindRule& rule, const Registers& registers) {
  const auto base = registers.Get(rule.top_base);
  if (!base || rule.top == UnwindRule::kUnknown) return std::nullopt;
  const uintptr_t sum = *base + rule.top_offset;
  // An entry is 16 bytes, and has pushed a word by its eleventh.
  if (rule.top == UnwindRule::kInPltEntry) return sum + (registers.pc % 16 >= 11 ? 8 : 0);
  return rule.top == UnwindRule::kStored ? memory_.WordAt(sum) : sum;
}

bool Unwinder::StepBySearch(Position& position, uintptr_t function) {
  const uintptr_t bottom = position.registers.sp();
  const UnwindRule* rule = code_.RuleAt(position.instruction());
  const bool has_pushed_frame_pointer = rule && rule->top_base == Registers::kFramePointer;
  std::optional<Position> after_tail_call;
  for (uintptr_t slot = bottom; slot - bottom < kMostSearchedBytes && memory_.IsAsItWas(slot); slot += sizeof slot) {
    const auto word = memory_.WordAt(slot);
    if (!word) break;
    if (!code_.ModuleAt(*word - 1)) continue;
    if (trials_left_-- <= 0) break;
    const CallBefore call = LookForCall(*word, function);
    if (call == CallBefore::kNone) continue;

    Position caller{{}, false, slot};
    caller.registers.pc = *word;
    caller.registers.Set(Registers::kStackPointer, slot + sizeof slot);
    const auto below = memory_.WordAt(slot - sizeof slot);
    // Code without tables may have pushed the frame pointer too, or have left it alone.
    const bool is_below = has_pushed_frame_pointer || (below && *below - slot < kMostSearchedBytes);
    if (const auto pointer = is_below ? below : position.registers.Get(Registers::kFramePointer)) {
      caller.registers.Set(Registers::kFramePointer, *pointer);
    }
    if (call != CallBefore::kOfThatFunction && !LeadsToOutermost(caller)) continue;
    if (call != CallBefore::kOfOtherFunction) return position = caller, true;
    // Further on lie the callers' own return addresses, which would pass as well.
    after_tail_call = caller;
    break;
  }
  if (after_tail_call) position = *after_tail_call;
  return after_tail_call.has_value();
}

bool Unwinder::LeadsToOutermost(Position position) {
  for (size_t depth = 0; depth < Stack::kMostFrames; depth++) {
    if (const Step step = StepByTable(position); step != Step::kTaken) return step == Step::kOutermost;
  }
  return false;
}

}  // namespace rhpc
