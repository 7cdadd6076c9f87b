// Starts the preloaded recorder with a mark, and computes for long enough to be sampled. `doctor` runs it as a program,
// and as a library in Python.
#include <chrono>

extern "C" [[gnu::weak]] void roctxMarkA(const char*);

extern "C" [[gnu::visibility("default")]] void rocprof_hpc_busy() {
  if (roctxMarkA) roctxMarkA("doctor");
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(150);
  while (std::chrono::steady_clock::now() < until) continue;
}

int main() { rocprof_hpc_busy(); }
