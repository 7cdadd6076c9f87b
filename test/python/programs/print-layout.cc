// The other half of layout.c.
#include <cstdio>
#include <cstdlib>

#include "python/layout.cc"

extern "C" void print_layout(uint32_t version, const void* runtime) {
  using namespace rhpc::python;
  const Layout layout =
      *LayoutOf(version, version >> 16 < 0x030D ? DebugOffsets{} : *static_cast<const DebugOffsets*>(runtime));
  uint32_t numbers[sizeof layout / sizeof(uint32_t)];
  std::memcpy(numbers, &layout, sizeof layout);
  for (const uint32_t number : numbers) std::printf("%u ", number);
  std::exit(0);
}
