// Gives a tool's threads a core to spare. Left to itself, a kernel may wake them on the busy core of their waker.
#pragma once
#include <dirent.h>
#include <sched.h>
#include <stdlib.h>

// The calling thread, and those that it starts, keep to one core. All that exist already get the others.
static void leave_other_cores_to_tool(void) {
  cpu_set_t one, others;
  sched_getaffinity(0, sizeof others, &others);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CPU_XOR(&others, &others, &one);
  DIR* threads = opendir("/proc/self/task");
  for (struct dirent* entry; (entry = readdir(threads));) {
    if (atoi(entry->d_name)) sched_setaffinity(atoi(entry->d_name), sizeof others, &others);
  }
  closedir(threads);
  sched_setaffinity(0, sizeof one, &one);
}
