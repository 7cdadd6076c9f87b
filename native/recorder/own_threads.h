// The recorder's threads. They take no signal, and an exception in one stops the recording, not the app.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace rhpc {

inline constexpr char kOwnThreadName[] = "rocprof-hpc";

enum class Posts { kEvents, kNothing };

// Whose code a thread runs, and so how many bytes of stack it gets.
enum class Runs : size_t { kOwnCode = 256 << 10, kGpuRuntime = 2 << 20, kAppsCode = 8 << 20 };

// Throws std::exception when no thread can be made. Call it on a thread of the app's where possible: it calls the C
// library's malloc, which reserves 64 MB of address space for each new caller.
void StartOwnThread(Posts posts, Runs runs, std::function<void()> run);

// False on a thread that others wait for when they post.
bool MayPostEvents();

// The kernel ids of those that are running.
std::vector<int> OwnThreads();

// Also counts those that are about to run.
int OwnThreadCount();

// Of those that have ended, too.
uint64_t OwnThreadsCpuNs();

void ForgetOwnThreadsInChild();

}  // namespace rhpc
