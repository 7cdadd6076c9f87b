// Spends 400 ms in the kernel, in the way that its argument names. All but `streams` work on a file.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "roctx.h"

#define PLACE __attribute__((noinline, noclone))

static const char name[] = "out-password=hunter22";
static char data[1 << 20];

// By its CPU time, which a crowded machine does not shorten. A hypervisor's stall can count as CPU time, in which no
// sample is taken, so one round counts for at most a millisecond.
static int goes_on(void) {
  static clock_t last, spent;
  const clock_t now = clock(), most = CLOCKS_PER_SEC / 1000;
  if (last) spent += now - last < most ? now - last : most;
  last = now;
  return spent < CLOCKS_PER_SEC * 4 / 10;
}

static void must(int has_worked) {
  if (!has_worked) exit(3);
}

PLACE void buffered(int file) {
  for (int piece = 0; goes_on(); piece++) {
    if (piece % 8 == 0) lseek(file, 0, SEEK_SET);
    must(write(file, data, sizeof data) > 0);
  }
}

PLACE void positioned(int file) {
  must(write(file, data, sizeof data) > 0);
  while (goes_on()) must(pread(file, data, sizeof data, 0) > 0);
}

PLACE void whole(int file) {
  must(write(file, data, sizeof data) > 0 && close(file) == 0);
  while (goes_on()) {
    file = open(name, O_RDONLY);
    must(read(file, data, sizeof data) > 0 && close(file) == 0);
  }
}

PLACE void streams(void) {
  const int counter = eventfd(0, 0);
  must(mkfifo("fifo", 0600) == 0);
  if (fork() == 0) {
    const int end = open("fifo", O_WRONLY);
    usleep(200000);
    _exit(write(end, data, 1));
  }
  must(read(open("fifo", O_RDONLY), data, 1) == 1);
  const int both = open("fifo", O_RDWR);
  while (goes_on()) {
    must(write(both, data, 4096) > 0 && read(both, data, 4096) > 0);
    must(eventfd_write(counter, 1) == 0 && read(counter, data, 8) == 8);
  }
}

int main(int count, char** words) {
  const int file = open(name, O_RDWR | O_CREAT, 0600);
  must(count == 2 && file >= 0);
  roctxMarkA("start");
  if (strcmp(words[1], "buffered") == 0) buffered(file);
  if (strcmp(words[1], "positioned") == 0) positioned(file);
  if (strcmp(words[1], "whole") == 0) whole(file);
  if (strcmp(words[1], "streams") == 0) streams();
  return 0;
}
