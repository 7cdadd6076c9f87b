// Joins a rank's RCCL operations to the kernels that carry them out, by the `link` that both hold. Either can reach
// the trace first, and a link can have several kernels, so links are settled well after they were last added to.
#pragma once
#include <deque>
#include <functional>
#include <optional>
#include <unordered_map>

#include "merge/open_requests.h"
#include "merge/rows.h"

namespace rhpc {

class KernelLinks {
 public:
  explicit KernelLinks(std::function<void(Draft&)> emit) : emit_(std::move(emit)) {}

  // `stream` is NaN if unknown.
  void AddOperation(int64_t link, const Draft& draft, double stream);
  void AddKernels(const KernelColumns& kernels);

  // In a process that was `cut_off`, the operations after a communicator's last kernel never ended.
  void Finish(bool cut_off);

  void Withdraw(int64_t link) { LinkOf(link).operations.clear(); }

  // Kernels whose link no operation has.
  size_t orphans() const { return orphans_; }
  // Of the operations that never ended, the one that was called first.
  const std::optional<Endpoint>& first_unended() const { return first_unended_; }

 private:
  struct Kernel {
    double start_ns, end_ns, order, stream;
  };
  struct Operation : Draft {
    double stream;
  };
  struct Link {
    int64_t id;
    std::vector<Operation> operations;
    std::vector<Kernel> kernels;
  };

  Link& LinkOf(int64_t id);
  void Settle(size_t count, bool cut_off);
  static void TimeByKernels(Link& link);

  std::function<void(Draft&)> emit_;
  std::deque<Link> links_;  // the oldest first
  std::unordered_map<int64_t, Link*> by_id_;
  std::unordered_map<const Seat*, double> last_run_ns_;
  size_t orphans_ = 0;
  std::optional<Endpoint> first_unended_;
};

}  // namespace rhpc
