// Accounts for all the wall time of one of the app's threads.
//
// The scheduler's counters tell exactly how long it ran or waited for a core, and so how long it was blocked. Samples
// only tell where. So each look adds to two debts, of running and of blocked time; the kernel's samples pay off the
// one, and finding the thread blocked pays off the other. A sampler that comes late, or only gets the core when the
// thread sleeps, then shifts no time between the two.
#pragma once
#include <memory>
#include <vector>

#include "process/tasks.h"
#include "sampling/file_use.h"
#include "sampling/perf_ring.h"
#include "sampling/stack_taker.h"

namespace rhpc {

class SampledThread {
 public:
  // Times are of the boot clock.
  SampledThread(int id, int64_t period_ns, int64_t now_ns);

  // Takes the stacks that the kernel has sampled since the last call.
  void DrainRing(StackTaker& taker);

  // False once the thread has ended.
  bool Look(StackTaker& taker, int64_t now_ns);

  // Gives what is still owed to the places where it was last seen.
  void Settle(int64_t now_ns);

  bool IsIdle(int64_t now_ns) const;

  // For a while it has only run, or only waited in one place. Fewer looks then lose nothing.
  bool IsSteady(int64_t now_ns) const;
  const PerfRing* ring() const { return ring_.get(); }

  // Why the kernel has refused it a ring; 0 if it has not.
  int refusal() const { return refusal_; }

  void MoveRowsTo(std::vector<StackSampleRow>& rows);
  std::optional<StackSampleRow> Latest(int64_t now_ns) const;

 private:
  std::optional<int64_t> CpuNs() const { return ThreadCpuNs(id_); }
  std::string_view Read(Descriptor& file, const char* name, char (&buffer)[256]);
  void OpenRing(int64_t now_ns);
  void AddDebts(int64_t wall_ns, int64_t cpu_ns);
  int64_t NewlyStolenNs();
  void CheckBlockedDebt();
  bool IsRunning();
  bool LookIfBlocked(StackTaker& taker);
  void PayFiles(StackTaker& taker, int64_t used_ns, int64_t now_ns);
  void PayRunning(StackTaker& taker, int64_t now_ns);
  void Pay(int64_t& debt_ns, int64_t most_ns, const Whereabouts& place, int64_t now_ns);
  void NoteLatest(const Whereabouts& place, int64_t now_ns);

  const int id_;
  const bool is_main_;
  const int64_t period_ns_;
  std::unique_ptr<PerfRing> ring_;
  int64_t ring_due_ns_ = 0;
  int refusal_ = 0;
  Descriptor schedule_file_, call_file_;

  int64_t looked_at_ns_, ran_at_ns_, changed_at_ns_, cpu_ns_;
  std::optional<int64_t> run_queue_ns_;
  std::optional<uint64_t> sleeps_;
  int64_t checked_debt_ns_ = 0;  // the blocked one, when the sleeps were last counted
  int64_t early_wait_ns_ = 0;    // for a core: booked before the scheduler has counted it
  int64_t ring_lead_ns_ = 0;     // of the ring's clock over the thread's CPU clock
  int64_t running_debt_ns_ = 0, blocked_debt_ns_ = 0, unsampled_cpu_ns_ = 0;
  std::vector<std::pair<Whereabouts, IoCall>> samples_;
  bool lost_samples_ = false, is_blocked_ = false;
  Whereabouts last_running_, last_blocked_{0, 0, SampleFlag::kBlocked};

  // Only the main thread has any.
  std::optional<FileUse> files_;
  FileUse::Access blocked_access_;
  IoCallSearch search_;
  Whereabouts last_on_files_;
  int64_t unseen_cpu_ns_ = 0;  // that is neither in samples nor claimed yet

  std::optional<Whereabouts> latest_;
  int64_t latest_since_ns_ = 0, paid_until_ns_;
  std::vector<StackSampleRow> rows_;
};

}  // namespace rhpc
