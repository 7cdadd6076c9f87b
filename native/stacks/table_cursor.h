// Reads the numbers of an unwinding table from a copy of its bytes. Past their end it gives 0, and has failed.
#pragma once
#include <cstdint>
#include <cstring>
#include <string_view>

namespace rhpc {

class TableCursor {
 public:
  // `address` is where the bytes lie in the binary.
  TableCursor(std::string_view bytes, uintptr_t address) : rest_(bytes), end_address_(address + bytes.size()) {}

  bool failed() const { return failed_; }
  bool at_end() const { return rest_.empty(); }

  std::string_view Bytes(uint64_t count) {
    failed_ |= count > rest_.size();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <typename Number>
  Number Fixed() {
    Number number{};
    if (const auto bytes = Bytes(sizeof number); !failed_) std::memcpy(&number, bytes.data(), sizeof number);
    return number;
  }
  uint8_t Byte() { return Fixed<uint8_t>(); }

  // LEB128. A signed one comes in two's complement, so that sums and products of senseless ones only wrap.
  uint64_t Unsigned() { return Varying(false); }
  uint64_t Signed() { return Varying(true); }

  std::string_view Text() {
    const std::string_view text = Bytes(rest_.find('\0'));
    Byte();
    return text;
  }

  // Of a DW_EH_PE encoding.
  uintptr_t Pointer(uint8_t encoding) {
    constexpr uint8_t kBaseBits = 0x70, kFromHere = 0x10;
    const uintptr_t base = (encoding & kBaseBits) == kFromHere ? end_address_ - rest_.size() : 0;
    switch (encoding & 0xf) {
      case 0x1:
        return base + Unsigned();
      case 0x2:
        return base + Fixed<uint16_t>();
      case 0x3:
        return base + Fixed<uint32_t>();
      case 0x9:
        return base + Signed();
      case 0xa:
        return base + Fixed<int16_t>();
      case 0xb:
        return base + Fixed<int32_t>();
      default:
        return base + Fixed<uint64_t>();
    }
  }

 private:
  uint64_t Varying(bool is_signed) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte();
      number |= uint64_t{byte & 0x7fu} << shift;
      if (byte & 0x80) continue;
      return is_signed && byte & 0x40 && shift < 57 ? number | ~uint64_t{0} << (shift + 7) : number;
    }
    failed_ = true;
    return 0;
  }

  std::string_view rest_;
  uintptr_t end_address_;
  bool failed_ = false;
};

}  // namespace rhpc
