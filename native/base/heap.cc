#include "base/heap.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "base/mapping.h"

namespace rhpc {
namespace {

// Sizes are counted in units of one header. The smallest block also has room for its links.
constexpr size_t kUnit = Heap::kAlignment;
constexpr uint32_t kLeastUnits = 2;
constexpr size_t kLeastRegionBytes = 512 << 10, kMostBytes = size_t{1} << 32;
constexpr int kMostTries = 8;

int ListOf(uint32_t units) {
  const int power = 31 - __builtin_clz(units);
  return 2 * power + (units >> (power - 1) & 1);
}

}  // namespace

// A region's first block has 0 units before it. Its last is a bare header of 0 units, which is never free.
struct alignas(kUnit) Heap::Block {
  struct Links {
    Block *next, *previous;
  };

  Block* after() { return this + units; }
  Links& links() { return *reinterpret_cast<Links*>(this + 1); }
  void Resize(uint32_t to) { units = this[to].units_before = to; }

  uint32_t units_before, units;
  uint32_t heap;  // 0 while it is free
};

void* Heap::Allocate(size_t bytes, size_t alignment) {
  if (bytes > kMostBytes || alignment > kMostBytes) return nullptr;
  const uint32_t units = std::max<uint32_t>(kLeastUnits, 1 + (bytes + kUnit - 1) / kUnit);
  const uint32_t with_slack = alignment > kUnit ? units + kLeastUnits + alignment / kUnit : units;
  const std::lock_guard guard(lock_);
  Block* block = FindFree(with_slack);
  // A new region's block comes first in its list.
  if (!block && AddRegion(with_slack * kUnit)) block = FindFree(with_slack);
  if (!block) return nullptr;
  Unlist(block);
  if (alignment > kUnit) {
    const uintptr_t gap = -reinterpret_cast<uintptr_t>(block + kLeastUnits + 1) % alignment;
    Block* const aligned = Split(block, kLeastUnits + gap / kUnit);
    List(block);
    block = aligned;
  }
  if (block->units >= units + kLeastUnits) List(Split(block, units));
  block->heap = id_;
  return block + 1;
}

void Heap::Free(void* memory) {
  Block* block = static_cast<Block*>(memory) - 1;
  const std::lock_guard guard(lock_);
  if (Block* const after = block->after(); !after->heap) {
    Unlist(after);
    block->Resize(block->units + after->units);
  }
  if (Block* const before = block - block->units_before; !before->heap) {
    Unlist(before);
    before->Resize(before->units + block->units);
    block = before;
  }
  const bool is_whole_region = block->units_before == 0 && block->after()->units == 0;
  if (is_whole_region && free_bytes_ >= kLeastRegionBytes) {
    munmap(block, (block->units + 1) * kUnit);
  } else {
    List(block);
  }
}

bool Heap::Reserve(size_t bytes) {
  const std::lock_guard guard(lock_);
  return free_bytes_ >= bytes || AddRegion(bytes);
}

uint32_t Heap::IdOf(const void* memory) { return static_cast<const Block*>(memory)[-1].heap; }

size_t Heap::BytesOf(const void* memory) { return (static_cast<const Block*>(memory)[-1].units - 1) * kUnit; }

Heap::Block* Heap::FindFree(uint32_t units) {
  const int list = ListOf(units);
  Block* block = lists_[list];
  for (int tried = 0; block && tried < kMostTries; tried++, block = block->links().next) {
    if (block->units >= units) return block;
  }
  const uint64_t larger = lists_in_use_ >> list >> 1;
  return larger ? lists_[list + 1 + __builtin_ctzll(larger)] : nullptr;
}

bool Heap::AddRegion(size_t bytes) {
  const size_t region_bytes = std::max(kLeastRegionBytes, WholePages(bytes + kUnit));
  char* const region = MapMemory(region_bytes);
  if (!region) return false;
  const uint32_t units = region_bytes / kUnit - 1;
  new (region + units * kUnit) Block{units, 0, id_};
  List(new (region) Block{0, units, 0});
  return true;
}

// Returns the second part.
Heap::Block* Heap::Split(Block* block, uint32_t units) {
  Block* const rest = new (block + units) Block{units, 0, 0};
  rest->Resize(block->units - units);
  block->units = units;
  return rest;
}

void Heap::List(Block* block) {
  const int list = ListOf(block->units);
  block->heap = 0;
  block->links() = {lists_[list], nullptr};
  if (lists_[list]) lists_[list]->links().previous = block;
  lists_[list] = block;
  lists_in_use_ |= uint64_t{1} << list;
  free_bytes_ += block->units * kUnit;
}

void Heap::Unlist(Block* block) {
  const int list = ListOf(block->units);
  const auto [next, previous] = block->links();
  (previous ? previous->links().next : lists_[list]) = next;
  if (next) next->links().previous = previous;
  if (!lists_[list]) lists_in_use_ &= ~(uint64_t{1} << list);
  free_bytes_ -= block->units * kUnit;
}

}  // namespace rhpc
