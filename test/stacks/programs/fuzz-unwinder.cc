// Gives the unwinder its own tables with bytes changed, and its own stack torn. Prints how far it got with them.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>

#include "stacks/unwinder.h"

using namespace rhpc;

namespace {

std::mt19937_64 random_bits;

int FuzzTables(const CodeMap& code, int rounds) {
  const Module& module = *code.ModuleAt(reinterpret_cast<uintptr_t>(&FuzzTables));
  int rules = 0;
  for (int round = 0; round < rounds; round++) {
    const unsigned one_in = 2 + random_bits() % 200;
    const auto read = [&](uintptr_t from, void* into, size_t bytes) {
      if (ReadMemory(from, into, bytes) != bytes) return false;
      for (size_t at = 0; at < bytes; at++) {
        if (random_bits() % one_in == 0) static_cast<char*>(into)[at] = random_bits();
      }
      return true;
    };
    const uintptr_t pc = module.code_begin + random_bits() % (module.code_end - module.code_begin);
    rules += FindUnwindRule(read, module.unwind_index, pc).has_value();
  }
  return rules;
}

int FuzzStacks(Unwinder& unwinder, int rounds, int depth) {
  if (depth > 0) return FuzzStacks(unwinder, rounds, depth - 1) + 0 * rand();
  const Registers here = Registers::Here();
  std::string whole(8192, '\0');
  whole.resize(ReadMemory(here.sp(), whole.data(), whole.size()));
  const auto word_of_stack = [&] {
    uintptr_t word;
    std::memcpy(&word, &whole[random_bits() % (whole.size() / 8) * 8], 8);
    return word;
  };
  const auto nonsense = [&]() -> uintptr_t {
    const uintptr_t kinds[] = {0,
                               ~uintptr_t{7},
                               random_bits(),
                               word_of_stack(),
                               word_of_stack() + random_bits() % 4096,
                               here.sp() + random_bits() % 1024 * 8};
    return kinds[random_bits() % std::size(kinds)];
  };
  static Stack stack;
  uintptr_t slots[Stack::kMostFrames];
  int deep = 0;
  for (int round = 0; round < rounds; round++) {
    Registers registers = here;
    std::string copy = whole.substr(0, random_bits() % 2 ? whole.npos : random_bits() % whole.size());
    for (size_t changes = random_bits() % 100; changes > 0 && copy.size() >= 8; changes--) {
      const uintptr_t word = nonsense();
      std::memcpy(&copy[random_bits() % (copy.size() / 8) * 8], &word, 8);
    }
    if (random_bits() % 4 == 0) registers.pc = nonsense();
    for (int changes = random_bits() % 8; changes > 0; changes--) {
      registers.Set(random_bits() % Registers::kCount, nonsense());
    }
    unwinder.Unwind(registers, copy, stack, slots);
    deep += stack.size > 10;
  }
  return deep;
}

}  // namespace

int main(int, char** words) {
  random_bits.seed(atoi(words[1]));
  const int rounds = atoi(words[2]);
  Unwinder unwinder;
  const int deep = FuzzStacks(unwinder, rounds, 20);
  printf("%d %d\n", deep, FuzzTables(unwinder.code(), rounds));
}
