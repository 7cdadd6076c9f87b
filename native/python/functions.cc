#include "python/functions.h"

#include <atomic>
#include <memory>

#include "base/allocation.h"

namespace rhpc::python {
namespace {

// No function takes less than its record, so the table is never more than half full.
constexpr size_t kMostBytes = 2 << 20, kSlots = 1 << 15, kRecordBytes = 2 * kMostBytes / kSlots;

std::atomic<const PythonFunction*> slots[kSlots];
std::atomic<size_t> used_bytes{0};

// Short enough to need no heap.
const PythonFunction kOthers{"", "(other Python)", 0};

}  // namespace

const PythonFunction* FunctionNamed(std::string_view file, std::string_view name, int first_line) {
  const std::hash<std::string_view> hash;
  const size_t bytes = kRecordBytes + file.size() + name.size();
  std::unique_ptr<PythonFunction> made;
  for (size_t slot = hash(file) + 31 * hash(name) + first_line;; slot++) {
    const PythonFunction* known = slots[slot % kSlots].load(std::memory_order_acquire);
    if (!known) {
      const auto make = [&] { made.reset(new PythonFunction{std::string(file), std::string(name), first_line}); };
      if (used_bytes + bytes > kMostBytes || (!made && !IfMemoryAllows(make))) return &kOthers;
      if (slots[slot % kSlots].compare_exchange_strong(known, made.get())) {
        used_bytes += bytes;
        return made.release();
      }
    }
    if (known->first_line == first_line && known->name == name && known->file == file) return known;
  }
}

}  // namespace rhpc::python
