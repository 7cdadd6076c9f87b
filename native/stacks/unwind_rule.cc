#include "stacks/unwind_rule.h"

#include <algorithm>
#include <string>
#include <vector>

#include "stacks/table_cursor.h"

namespace rhpc {
namespace {

using Saved = UnwindRule::Saved;

constexpr size_t kMostRecordBytes = 64 << 10, kMostRemembered = 16;

// What the functions of one kind share: a CIE.
struct Common {
  uint64_t code_unit = 0, data_unit = 0;
  uint8_t pointer_encoding = 0;
  bool has_extra_data = false, is_signal_frame = false;
};

// The address of the last record that starts at or before `pc`. Linkers write the index in only this form.
std::optional<uintptr_t> SearchIndex(const ReadBytes& read, uintptr_t index, uintptr_t pc) {
  struct {
    uint8_t form[4];
    uint32_t table, count;
  } head;
  constexpr uint8_t kForm[] = {1, 0x1b, 0x03, 0x3b};
  if (!read(index, &head, sizeof head) || !std::equal(kForm, kForm + 4, head.form)) return std::nullopt;
  std::optional<uintptr_t> found;
  for (uint64_t low = 0, high = head.count; low < high;) {
    const uint64_t middle = (low + high) / 2;
    int32_t pair[2];
    if (!read(index + sizeof head + middle * sizeof pair, pair, sizeof pair)) return std::nullopt;
    if (index + pair[0] > pc) {
      high = middle;
    } else {
      low = middle + 1;
      found = index + pair[1];
    }
  }
  return found;
}

// Without its length. Empty if it cannot be read.
std::string ReadRecord(const ReadBytes& read, uintptr_t address) {
  uint32_t length;
  if (!read(address, &length, sizeof length) || length > kMostRecordBytes) return "";
  std::string bytes(length, '\0');
  return read(address + sizeof length, bytes.data(), length) ? bytes : "";
}

// Leaves the cursor at the instructions.
Common ReadCommon(TableCursor& record) {
  Common common;
  record.Fixed<uint32_t>();
  const uint8_t version = record.Byte();
  const std::string_view letters = record.Text();
  common.code_unit = record.Unsigned();
  common.data_unit = record.Signed();
  version == 1 ? record.Byte() : record.Unsigned();
  common.has_extra_data = letters.substr(0, 1) == "z";
  TableCursor extra(record.Bytes(common.has_extra_data ? record.Unsigned() : 0), 0);
  for (const char letter : letters) {
    if (letter == 'R') common.pointer_encoding = extra.Byte();
    if (letter == 'L') extra.Byte();
    if (letter == 'P') extra.Pointer(extra.Byte());
    common.is_signal_frame |= letter == 'S';
  }
  return common;
}

// Compilers write three expressions: a register plus an offset, the word stored there, and one for PLT entries.
struct Expression {
  explicit Expression(TableCursor& instructions) {
    constexpr uint8_t kRegister0 = 0x70, kLoad = 0x06, kProgramCounter = kRegister0 + 16;
    TableCursor operations(instructions.Bytes(instructions.Unsigned()), 0);
    base = operations.Byte() - kRegister0;
    offset = operations.Signed();
    if (base >= Registers::kCount || operations.failed()) return;
    const uint8_t next = operations.at_end() ? 0 : operations.Byte();
    if (next == kProgramCounter) form = UnwindRule::kInPltEntry;
    if (operations.at_end() && (next == 0 || next == kLoad)) form = next ? UnwindRule::kStored : UnwindRule::kSum;
  }

  UnwindRule::Top form = UnwindRule::kUnknown;
  uint8_t base;
  int32_t offset;
};

// Follows the DW_CFA instructions as far as the row of the table that holds `pc`.
class Interpreter {
 public:
  Interpreter(const Common& common, uintptr_t entry, uintptr_t end, uintptr_t pc)
      : common_(common), pc_(pc), from_(entry), to_(end) {}

  bool Run(TableCursor& instructions) {
    while (!instructions.at_end() && !found_) {
      if (!Follow(instructions) || instructions.failed()) return false;
    }
    return true;
  }

  void KeepAsInitial() { initial_ = rule_; }

  UnwindRule rule() const {
    UnwindRule rule = rule_;
    rule.from = from_;
    rule.to = to_;
    rule.is_signal_frame = common_.is_signal_frame;
    return rule;
  }

 private:
  bool Follow(TableCursor& in) {
    const uint8_t code = in.Byte(), operand = code & 0x3f;
    if (code >> 6 == 1) return Advance(operand);
    if (code >> 6 == 2) return SaveFromTop(operand, in.Unsigned());
    if (code >> 6 == 3) return Restore(operand);
    // These begin with a register.
    constexpr uint32_t kOfRegister = 0b1111 << 5 | 1 << 9 | 0b11 << 0xc | 0b111 << 0x10 | 0b111 << 0x14;
    const uint64_t number = code < 32 && kOfRegister >> code & 1 ? in.Unsigned() : 0;
    switch (code) {
      case 0x00:  // nop
      case 0x2d:  // AArch64 signs return addresses from here on
        return true;
      case 0x02:
        return Advance(in.Byte());
      case 0x03:
        return Advance(in.Fixed<uint16_t>());
      case 0x04:
        return Advance(in.Fixed<uint32_t>());
      case 0x05:
        return SaveFromTop(number, in.Unsigned());
      case 0x06:
        return Restore(number);
      case 0x07:
        return Save(number, {Saved::kLost});
      case 0x08:
        return Save(number, {Saved::kUnchanged});
      case 0x09:
        return Save(number, {Saved::kInRegister, static_cast<uint8_t>(in.Unsigned())});
      case 0x0a:
        remembered_.push_back(rule_);
        return remembered_.size() <= kMostRemembered;
      case 0x0b:
        if (remembered_.empty()) return false;
        rule_ = remembered_.back();
        remembered_.pop_back();
        return true;
      case 0x0c:
        return SetTop(UnwindRule::kSum, number, in.Unsigned());
      case 0x0d:
        return SetTop(UnwindRule::kSum, number, rule_.top_offset);
      case 0x0e:
        return SetTop(rule_.top, rule_.top_base, in.Unsigned());
      case 0x0f: {
        const Expression top(in);
        return SetTop(top.form, top.base, top.offset);
      }
      case 0x10: {
        const Expression at(in);
        return Save(number, {at.form == UnwindRule::kSum ? Saved::kFromRegister : Saved::kLost, at.base, at.offset});
      }
      case 0x11:
        return SaveFromTop(number, in.Signed());
      case 0x12:
        return SetTop(UnwindRule::kSum, number, in.Signed() * common_.data_unit);
      case 0x13:
        return SetTop(rule_.top, rule_.top_base, in.Signed() * common_.data_unit);
      case 0x14:  // these three compute a register's value, which is never a frame's
      case 0x15:
        in.Unsigned();
        return Save(number, {Saved::kLost});
      case 0x16:
        in.Bytes(in.Unsigned());
        return Save(number, {Saved::kLost});
      case 0x2e:  // the size of the arguments
        in.Unsigned();
        return true;
      default:
        return false;
    }
  }

  bool Advance(uint64_t units) {
    const uintptr_t next = from_ + units * common_.code_unit;
    if (next < from_) return false;
    found_ = next > pc_;
    (found_ ? to_ : from_) = std::min(next, to_);
    return true;
  }

  bool SetTop(UnwindRule::Top top, uint64_t base, uint64_t offset) {
    rule_.top = top;
    rule_.top_base = base;
    rule_.top_offset = offset;
    return true;
  }

  static size_t IndexOf(uint64_t number) {
    return std::find(std::begin(Registers::kFollowed), std::end(Registers::kFollowed), number) - Registers::kFollowed;
  }

  bool Save(uint64_t number, Saved saved) {
    if (IndexOf(number) < std::size(rule_.saved)) rule_.saved[IndexOf(number)] = saved;
    return true;
  }

  bool SaveFromTop(uint64_t number, uint64_t units) {
    return Save(number, {Saved::kFromTop, 0, static_cast<int32_t>(units * common_.data_unit)});
  }

  bool Restore(uint64_t number) {
    return IndexOf(number) == std::size(rule_.saved) || Save(number, initial_.saved[IndexOf(number)]);
  }

  const Common& common_;
  const uintptr_t pc_;
  uintptr_t from_, to_;
  bool found_ = false;
  UnwindRule rule_, initial_;
  std::vector<UnwindRule> remembered_;
};

}  // namespace

std::optional<UnwindRule> FindUnwindRule(const ReadBytes& read, uintptr_t index, uintptr_t pc) {
  const auto address = SearchIndex(read, index, pc);
  if (!address) return std::nullopt;
  const uintptr_t content = *address + sizeof(uint32_t);
  const std::string own_bytes = ReadRecord(read, *address);
  TableCursor own(own_bytes, content);
  const std::string common_bytes = ReadRecord(read, content - own.Fixed<uint32_t>());
  TableCursor shared(common_bytes, 0);
  const Common common = ReadCommon(shared);
  const uintptr_t entry = own.Pointer(common.pointer_encoding);
  const uintptr_t end = entry + own.Pointer(common.pointer_encoding & 0xf);
  if (common.has_extra_data) own.Bytes(own.Unsigned());
  if (own.failed() || shared.failed() || pc < entry || pc >= end) return std::nullopt;

  Interpreter interpreter(common, entry, end, pc);
  if (!interpreter.Run(shared)) return std::nullopt;
  interpreter.KeepAsInitial();
  if (!interpreter.Run(own)) return std::nullopt;
  UnwindRule rule = interpreter.rule();
  rule.entry = entry;
  return rule;
}

}  // namespace rhpc
