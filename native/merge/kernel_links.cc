#include "merge/kernel_links.h"

#include <algorithm>
#include <tuple>

namespace rhpc {
namespace {
constexpr size_t kMostLinks = 1 << 17;
}

void KernelLinks::AddOperation(int64_t link, const Draft& draft, double stream) {
  LinkOf(link).operations.push_back({draft, stream});
}

void KernelLinks::AddKernels(const KernelColumns& kernels) {
  for (size_t row = 0; row < kernels.length; row++) {
    // A negative link was inferred, and its operation comes by another way.
    if (kernels.link[row] <= 0) continue;
    LinkOf(Whole(kernels.link[row]))
        .kernels.push_back({kernels.start[row], kernels.end[row], kernels.dispatch[row], kernels.stream[row]});
  }
  if (links_.size() > kMostLinks) Settle(links_.size() - kMostLinks / 2, false);
}

void KernelLinks::Finish(bool cut_off) {
  for (const Link& link : links_) {
    if (link.kernels.empty()) continue;
    for (const Operation& operation : link.operations) {
      double& last_ns = last_run_ns_[operation.seat];
      last_ns = std::max(last_ns, operation.called_ns);
    }
  }
  Settle(links_.size(), cut_off);
}

KernelLinks::Link& KernelLinks::LinkOf(int64_t id) {
  Link*& link = by_id_[id];
  if (!link) link = &links_.emplace_back(Link{id, {}, {}});
  return *link;
}

void KernelLinks::Settle(size_t count, bool cut_off) {
  for (; count > 0; count--, links_.pop_front()) {
    Link& link = links_.front();
    by_id_.erase(link.id);
    if (link.operations.empty()) {
      orphans_ += link.kernels.size();
    } else if (!link.kernels.empty()) {
      TimeByKernels(link);
    }
    for (Operation& operation : link.operations) {
      if (link.kernels.empty()) {
        const bool never_ended =
            cut_off && operation.seat->size > 1 && operation.called_ns > last_run_ns_[operation.seat];
        operation.flags |= never_ended ? EndpointFlag::kOnGpu : EndpointFlag::kUntimed;
        if (never_ended) operation.end_ns = kNever;
        if (never_ended && !(first_unended_ && first_unended_->called_ns <= operation.called_ns))
          first_unended_ = operation;
      }
      emit_(operation);
    }
  }
}

// A group over several communicators launches a kernel for each: on its stream, or failing that in their order.
void KernelLinks::TimeByKernels(Link& link) {
  std::vector<Kernel>& kernels = link.kernels;
  std::stable_sort(kernels.begin(), kernels.end(), [](const Kernel& a, const Kernel& b) {
    return std::tie(a.order, a.start_ns) < std::tie(b.order, b.start_ns);
  });
  std::vector<std::vector<Operation*>> by_seat;
  for (Operation& operation : link.operations) {
    const auto same = std::find_if(by_seat.begin(), by_seat.end(),
                                   [&](const auto& others) { return others[0]->seat == operation.seat; });
    (same == by_seat.end() ? by_seat.emplace_back() : *same).push_back(&operation);
  }
  for (size_t index = 0; index < by_seat.size(); index++) {
    const std::vector<Operation*>& operations = by_seat[index];
    const auto is_on_its_streams = [&](const Kernel& kernel) {
      return std::any_of(operations.begin(), operations.end(), [&](auto* one) { return one->stream == kernel.stream; });
    };
    const size_t on_its_streams = std::count_if(kernels.begin(), kernels.end(), is_on_its_streams);
    const bool streams_tell = on_its_streams > 0 && on_its_streams < kernels.size();
    double start_ns = kNever, end_ns = -kNever, bytes = 0;
    for (size_t at = 0; at < kernels.size(); at++) {
      if (streams_tell ? !is_on_its_streams(kernels[at]) : kernels.size() == by_seat.size() && at != index) continue;
      start_ns = std::min(start_ns, kernels[at].start_ns);
      end_ns = std::max(end_ns, kernels[at].end_ns);
    }
    for (const Operation* operation : operations) bytes += operation->bytes;
    for (Operation* operation : operations) {
      operation->flags |= EndpointFlag::kOnGpu;
      // An empty call is a stand-in for one that was not recorded.
      if (operation->end_ns == operation->called_ns) operation->flags |= EndpointFlag::kCallUnseen;
      operation->start_ns = start_ns;
      operation->end_ns = std::max(start_ns, end_ns);
      operation->share = bytes > 0 ? operation->bytes / bytes : 1.0 / operations.size();
    }
  }
}

}  // namespace rhpc
