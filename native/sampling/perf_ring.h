// The kernel's samples of one running thread: its registers and a copy of its stack, each time that it has used a
// period of CPU time. They take no signal, and no privilege where perf_event_paranoid is 2 or less.
#pragma once
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "process/files.h"
#include "stacks/registers.h"

namespace rhpc {

class PerfRing {
 public:
  // That it holds.
  static constexpr int kSamples = 6;

  // Throws std::system_error if the kernel refuses.
  PerfRing(int thread, uint64_t period_ns);
  ~PerfRing();
  PerfRing(const PerfRing&) = delete;
  PerfRing& operator=(const PerfRing&) = delete;

  // Readable while it holds a sample.
  const Descriptor& descriptor() const { return event_; }

  // Otherwise the samples that fall in the kernel are dropped.
  bool sees_kernel_time() const { return sees_kernel_time_; }

  bool IsEmpty() const;

  // The thread's time on a core since the ring was opened. Unlike its CPU clock, this goes on while a hypervisor or an
  // interrupt has the core.
  std::optional<int64_t> OnCoreNs() const;

  // Each sample has its time by this clock, which no time namespace shifts.
  static int64_t ClockNs();

  // Returns whether some were lost since the last call.
  bool Drain(const std::function<void(const Registers&, std::string_view stack, int64_t clock_ns)>& use);

 private:
  // Returns false if there is no room for a ring of this size.
  bool Open(int thread, uint64_t period_ns);
  std::string_view RecordAt(uint64_t position, std::string& joined) const;

  Descriptor event_;
  char* mapping_ = nullptr;
  size_t page_bytes_, ring_bytes_;
  bool sees_kernel_time_;
};

}  // namespace rhpc
