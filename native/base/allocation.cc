#include "base/allocation.h"

#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "base/heap.h"

extern "C" {
void* __real_malloc(size_t bytes);
void* __real_aligned_alloc(size_t alignment, size_t bytes);
void* __real_realloc(void* memory, size_t bytes);
void __real_free(void* memory);

// Any sanitizer that has an allocator defines it.
[[gnu::weak]] size_t __sanitizer_get_allocated_size(const volatile void* memory);
}

namespace rhpc {
namespace {

constexpr size_t kReservedBytes = 8 << 20, kHeadroomBytes = 256 << 10;

Heap heaps[2] = {Heap(1), Heap(2)};
Heap &apps_threads_heap = heaps[0], &recorders_heap = heaps[1];
[[gnu::tls_model("initial-exec")]] __thread bool is_recorders_thread = false;

// A sanitizer must see memory change hands.
bool IsSanitized() { return __sanitizer_get_allocated_size != nullptr; }

Heap& ThisThreadsHeap() { return is_recorders_thread ? recorders_heap : apps_threads_heap; }

// Another thread may have been inside a heap at the fork. The child keeps the parent's blocks, and never frees them.
void RenewInChild() {
  for (Heap& heap : heaps) new (&heap) Heap(heap.id() + std::size(heaps));
}

// Ahead of this library's other handlers, which allocate.
[[gnu::constructor(101)]] void WatchForks() { pthread_atfork(nullptr, nullptr, RenewInChild); }

}  // namespace

void ReserveMemory() {
  if (!IsSanitized()) recorders_heap.Reserve(kReservedBytes);
}

void UseRecordersHeap() { is_recorders_thread = true; }

bool KeepHeadroom() { return IsSanitized() || ThisThreadsHeap().Reserve(kHeadroomBytes); }

extern "C" void* __wrap_malloc(size_t bytes) {
  return IsSanitized() ? __real_malloc(bytes) : ThisThreadsHeap().Allocate(bytes);
}

extern "C" void* __wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return IsSanitized() ? __real_aligned_alloc(alignment, bytes) : ThisThreadsHeap().Allocate(bytes, alignment);
}

extern "C" void __wrap_free(void* memory) {
  if (IsSanitized()) return __real_free(memory);
  for (Heap& heap : heaps) {
    if (memory && Heap::IdOf(memory) == heap.id()) return heap.Free(memory);
  }
}

extern "C" void* __wrap_calloc(size_t count, size_t size) {
  size_t bytes;
  void* const memory = __builtin_mul_overflow(count, size, &bytes) ? nullptr : __wrap_malloc(bytes);
  return memory ? std::memset(memory, 0, bytes) : nullptr;
}

extern "C" void* __wrap_realloc(void* memory, size_t bytes) {
  if (IsSanitized()) return __real_realloc(memory, bytes);
  void* const moved = __wrap_malloc(bytes);
  if (!moved || !memory) return moved;
  std::memcpy(moved, memory, std::min(bytes, Heap::BytesOf(memory)));
  __wrap_free(memory);
  return moved;
}

}  // namespace rhpc
