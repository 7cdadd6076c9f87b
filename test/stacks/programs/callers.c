// Reaches one MPI call by several paths, which have the same depth.
#include <mpi.h>

#define PLACE __attribute__((noinline, noclone))
// Keeps the call before it from becoming a jump.
#define STAY() __asm__ volatile("")

PLACE void meet(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  STAY();
}

PLACE void look(void) {
  int flag;
  MPI_Iprobe(0, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

PLACE void wrapper(void (*call)(void)) {
  call();
  STAY();
}

PLACE void first(void (*call)(void)) {
  wrapper(call);
  __asm__ volatile("# first");
}

PLACE void second(void (*call)(void)) {
  wrapper(call);
  __asm__ volatile("nop");
}

PLACE void descend(int depth) {
  depth ? descend(depth - 1) : meet();
  STAY();
}

int main(int count, char** words) {
  MPI_Init(&count, &words);
  for (unsigned i = 0, random = 1; i < 3000; i++) {
    random = random * 1664525 + 1013904223;
    (i % 3 == random >> 31 ? first : second)(meet);
    (i % 3 == random >> 31 ? second : first)(meet);
    second(meet);
  }
  for (int i = 0; i < 100000; i++) first(look);
  for (int depth = 0; count > 1 && depth < 20000; depth++) descend(depth);
  MPI_Finalize();
}
