// A small allocator. Blocks lie side by side in mapped regions, and each knows the size of the one before it, so a
// block that is freed joins its free neighbours at once. Free blocks are listed by size, two lists for each power of 2.
#pragma once
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace rhpc {

class Heap {
 public:
  static constexpr size_t kAlignment = 16;

  // `id` is not 0. Each block bears it.
  explicit constexpr Heap(uint32_t id) : id_(id) {}

  // Null if there is no memory. `alignment` is a power of 2.
  void* Allocate(size_t bytes, size_t alignment = kAlignment);
  void Free(void* memory);

  // Sees to it that this much is mapped and free. False if it cannot be.
  bool Reserve(size_t bytes);

  uint32_t id() const { return id_; }
  static uint32_t IdOf(const void* memory);
  static size_t BytesOf(const void* memory);

 private:
  struct Block;

  Block* FindFree(uint32_t units);
  bool AddRegion(size_t bytes);
  Block* Split(Block* block, uint32_t units);
  void List(Block* block);
  void Unlist(Block* block);

  const uint32_t id_;
  std::mutex lock_;
  Block* lists_[64] = {};
  uint64_t lists_in_use_ = 0;
  size_t free_bytes_ = 0;
};

}  // namespace rhpc
