#include "sampling/perf_ring.h"

#include <linux/capability.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "process/rare_calls.h"
#include "process/tasks.h"
#include "process/text.h"
#include "stacks/table_cursor.h"

namespace rhpc {
namespace {

constexpr size_t kMostRings = 128, kBytesBesideStack = 512, kLeastRingBytes = 32 << 10;

// The kernel's registers in its order, with DWARF's number for each. Its gaps are left out.
#if defined(__aarch64__)
constexpr uint64_t kRegisterMask = uint64_t{0b1111} << 29;
constexpr unsigned kProgramCounter = 32;
constexpr unsigned kRegisterOrder[] = {29, 30, 31, kProgramCounter};
#else
constexpr uint64_t kRegisterMask = 0xff01ff;
constexpr unsigned kProgramCounter = 16;
constexpr unsigned kRegisterOrder[] = {0, 3, 2, 1, 4, 5, 6, 7, kProgramCounter, 8, 9, 10, 11, 12, 13, 14, 15};
#endif

// Only the sampler's thread changes them.
size_t open_rings = 0;
bool may_see_kernel_time = true;

// The kernel gives a child none of the rings.
[[gnu::constructor]] void WatchForks() {
  pthread_atfork(nullptr, nullptr, [] { open_rings = 0; });
}

int OpenEvent(int thread, uint64_t period_ns, size_t stack_bytes) {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_TASK_CLOCK;
  event.sample_period = period_ns;
  event.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  event.sample_regs_user = kRegisterMask;
  event.sample_stack_user = stack_bytes;
  event.exclude_kernel = !may_see_kernel_time;
  event.exclude_hv = true;
  event.use_clockid = true;
  event.clockid = CLOCK_REALTIME;
  event.wakeup_events = 1;
  return RareCall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

std::string Status(const char* key) { return std::string(FieldOf(ReadFile("/proc/thread-self/status"), key)); }

// A capability lifts the limit only outside user namespaces.
bool IsLockedMemoryLimited() {
  rlimit limit;
  if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY) return false;
  const bool is_capable = std::strtoull(Status("CapEff").c_str(), nullptr, 16) >> CAP_IPC_LOCK & 1;
  return !is_capable || ReadFile("/proc/thread-self/uid_map").find(" 4294967295") == std::string::npos;
}

// The first threads get the largest, and all together stay under 6 MB. A user's ranks share an allowance that grows
// with the CPUs, so where those are few, each leaves room for several ranks a CPU.
size_t NextRingBytes() {
  static const bool is_scarce = CpuCount() < 16 && IsLockedMemoryLimited();
  return kLeastRingBytes * (open_rings < 4 && !is_scarce ? 4 : open_rings < (is_scarce ? 2 : 32) ? 2 : 1);
}

}  // namespace

PerfRing::PerfRing(int thread, uint64_t period_ns) : page_bytes_(sysconf(_SC_PAGESIZE)) {
  if (open_rings == kMostRings) Fail(ENOMEM);
  const size_t least_bytes = std::max(page_bytes_, kLeastRingBytes);
  for (ring_bytes_ = std::max(least_bytes, NextRingBytes()); !Open(thread, period_ns); ring_bytes_ /= 2) {
    if (ring_bytes_ == least_bytes) Fail(ENOMEM);
  }
  open_rings++;
}

bool PerfRing::Open(int thread, uint64_t period_ns) {
  const size_t stack_bytes = (ring_bytes_ / kSamples - kBytesBesideStack) & -8;
  int number = OpenEvent(thread, period_ns, stack_bytes);
  if (number < 0 && (errno == EACCES || errno == EPERM) && std::exchange(may_see_kernel_time, false)) {
    number = OpenEvent(thread, period_ns, stack_bytes);
  }
  if (number < 0) Fail();
  event_ = Descriptor::Adopt(number);
  sees_kernel_time_ = may_see_kernel_time;

  // Each user has an allowance for these. Past it, they would count against the app's limit of locked memory.
  const std::string pinned = Status("VmPin");
  const long mapped =
      syscall(SYS_mmap, nullptr, page_bytes_ + ring_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, number, 0);
  if (mapped == -1) return false;
  if (Status("VmPin") != pinned && IsLockedMemoryLimited()) {
    syscall(SYS_munmap, mapped, page_bytes_ + ring_bytes_);
    return false;
  }
  mapping_ = reinterpret_cast<char*>(mapped);
  return true;
}

PerfRing::~PerfRing() {
  syscall(SYS_munmap, mapping_, page_bytes_ + ring_bytes_);
  open_rings--;
}

bool PerfRing::IsEmpty() const {
  const auto& control = *reinterpret_cast<const perf_event_mmap_page*>(mapping_);
  return __atomic_load_n(&control.data_head, __ATOMIC_ACQUIRE) == control.data_tail;
}

std::optional<int64_t> PerfRing::OnCoreNs() const {
  int64_t ns;
  if (syscall(SYS_read, event_.number(), &ns, sizeof ns) != sizeof ns) return std::nullopt;
  return ns;
}

int64_t PerfRing::ClockNs() {
  timespec now;
  syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
  return now.tv_sec * int64_t{1'000'000'000} + now.tv_nsec;
}

bool PerfRing::Drain(const std::function<void(const Registers&, std::string_view, int64_t)>& use) {
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(mapping_);
  const uint64_t head = __atomic_load_n(&control.data_head, __ATOMIC_ACQUIRE);
  bool lost = false;
  std::string joined;
  for (uint64_t tail = control.data_tail; tail < head;) {
    TableCursor record(RecordAt(tail, joined), 0);
    const auto header = record.Fixed<perf_event_header>();
    tail += std::max<size_t>(header.size, sizeof header);
    lost |= header.type == PERF_RECORD_LOST;
    if (header.type != PERF_RECORD_SAMPLE) continue;
    const auto clock_ns = record.Fixed<int64_t>();
    if (record.Fixed<uint64_t>() != PERF_SAMPLE_REGS_ABI_64) continue;
    Registers registers;
    for (const unsigned number : kRegisterOrder) {
      const auto value = record.Fixed<uint64_t>();
      number == kProgramCounter ? void(registers.pc = value) : registers.Set(number, value);
    }
    const std::string_view room = record.Bytes(record.Fixed<uint64_t>());
    const std::string_view stack = room.substr(0, record.Fixed<uint64_t>());
    if (!record.failed()) use(registers, stack, clock_ns);
  }
  __atomic_store_n(&control.data_tail, head, __ATOMIC_RELEASE);
  return lost;
}

// A record that runs round the ring's end is put together in `joined`.
std::string_view PerfRing::RecordAt(uint64_t position, std::string& joined) const {
  const std::string_view ring(mapping_ + page_bytes_, ring_bytes_);
  const size_t at = position % ring_bytes_;
  const size_t bytes = reinterpret_cast<const perf_event_header*>(&ring[at])->size;
  if (at + bytes <= ring_bytes_) return ring.substr(at, bytes);
  joined.reserve(bytes);
  return joined.assign(ring.substr(at)).append(ring.substr(0, at + bytes - ring_bytes_));
}

}  // namespace rhpc
