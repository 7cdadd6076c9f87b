// A program that makes no event, and exits with 3 in the way that its argument names.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_stuck;

// With -rdynamic it takes the C library's place, as a file server that never answers.
int mkdir(const char* path, mode_t mode) {
  while (is_stuck) pause();
  return syscall(SYS_mkdirat, AT_FDCWD, path, mode);
}

int main(int count, char** words) {
  is_stuck = getenv("STUCK") != NULL;
  if (count > 1 && !strcmp(words[1], "drop-variable")) {
    char* page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    putenv(strcpy(page, "GONE=soon"));
    mprotect(page, 1, PROT_NONE);
  }
  return 3;
}
