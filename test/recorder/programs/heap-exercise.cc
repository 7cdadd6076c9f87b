// Allocates and frees at random from the seed that it is given, and prints what it finds wrong.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>

#include "base/heap.cc"
#include "base/mapping.cc"

namespace {

struct Held {
  unsigned char* memory = nullptr;
  size_t bytes = 0;
  unsigned char filling = 0;
};

rhpc::Heap heap(7);

long MappedKilobytes() {
  long pages = 0;
  FILE* sizes = fopen("/proc/self/statm", "r");
  if (fscanf(sizes, "%ld", &pages) != 1) abort();
  fclose(sizes);
  return pages * 4;
}

void Release(Held& held) {
  if (!held.memory) return;
  if (std::count(held.memory, held.memory + held.bytes, held.filling) != long(held.bytes)) puts("overwritten");
  heap.Free(held.memory);
  held = {};
}

}  // namespace

int main(int, char** words) {
  std::mt19937 random(atoi(words[1]));
  static Held all[500];
  const long before = MappedKilobytes();
  for (int step = 0; step < 20000; step++) {
    Held& held = all[random() % std::size(all)];
    Release(held);
    const size_t bytes = random() % (size_t{1} << random() % (step % 100 ? 14 : 22));
    const size_t alignment = random() % 4 ? 16 : 1 << random() % 13;
    held = {static_cast<unsigned char*>(heap.Allocate(bytes, alignment)), bytes, static_cast<unsigned char>(step)};
    if (reinterpret_cast<uintptr_t>(held.memory) % alignment) puts("misaligned");
    if (heap.IdOf(held.memory) != 7 || heap.BytesOf(held.memory) < bytes) puts("wrong header");
    memset(held.memory, held.filling, bytes);
  }
  for (Held& held : all) Release(held);
  if (MappedKilobytes() - before > 3000) puts("not given back");
  if (heap.Allocate(SIZE_MAX)) puts("too large");
  puts("done");
}
