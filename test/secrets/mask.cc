// Applies the rank's rule to the cases on standard input, on the smallest stack that a thread can have. A case is
// `t`, `c` or `v` (text, command or variable), its length and a newline, and then its words with a NUL after each.
// The answers are separated by \1.
#include <limits.h>
#include <pthread.h>

#include <iostream>

#include "process/secrets.h"
#include "process/text.h"

void* Answer(void*) {
  char kind;
  for (size_t bytes; std::cin >> kind >> bytes && std::cin.get();) {
    std::string joined(bytes, '\0');
    std::cin.read(joined.data(), bytes);
    const auto pieces = rhpc::Split(joined, '\0');
    if (kind == 't') std::cout << rhpc::MaskText(pieces[0]);
    if (kind == 'v') std::cout << rhpc::MaskVariable(pieces[0], pieces[1]);
    if (kind == 'c') {
      for (const std::string& word : rhpc::MaskCommand({pieces.begin(), pieces.end()})) std::cout << word << '\0';
    }
    std::cout << '\1';
  }
  return nullptr;
}

int main() {
  pthread_attr_t attributes;
  pthread_t thread;
  return pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) ||
         pthread_create(&thread, &attributes, Answer, nullptr) || pthread_join(thread, nullptr);
}
