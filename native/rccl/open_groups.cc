#include "rccl/open_groups.h"

#include <algorithm>
#include <vector>

namespace rhpc::rccl {
namespace {

struct Counted {
  int64_t link;
  int64_t* count;
};

std::vector<Counted>& counted() {
  static auto& all = *new std::vector<Counted>();
  return all;
}

// Returns how many.
template <typename Row>
size_t RemoveRows(int64_t link, Frame& frame) {
  Table& table = frame.table(Row::kTable);
  const uint64_t* links = table.column(offsetof(Row, link) / sizeof(uint64_t));
  const size_t first = std::find(links, links + table.rows(), static_cast<uint64_t>(link)) - links;
  std::vector<Row> later;
  for (size_t index = first; index < table.rows(); index++) later.push_back(frame.Get<Row>(index));
  const size_t before = table.rows();
  table.Truncate(first);
  for (const Row& row : later) {
    if (row.link != link) {
      frame.Add(row);
    } else {
      CallRow call = frame.Get<CallRow>(row.call);
      call.bytes = 0;
      frame.Set(row.call, call);
    }
  }
  return before - table.rows();
}

}  // namespace

void NoteInGroup(int64_t link, int64_t& count) {
  // A group's end may never be seen.
  constexpr size_t kMostCounted = 1 << 16;
  if (counted().size() == kMostCounted) counted().clear();
  counted().push_back({link, &count});
}

void ForgetGroup(int64_t link) {
  const auto is_its = [link](const Counted& one) { return one.link == link; };
  counted().erase(std::remove_if(counted().begin(), counted().end(), is_its), counted().end());
}

void UndoGroup(int64_t link, Frame& frame, size_t call) {
  size_t operations = 0;
  for (const Counted& one : counted()) {
    if (one.link == link) --*one.count, operations++;
  }
  ForgetGroup(link);
  if (RemoveRows<MessageRow>(link, frame) + RemoveRows<CollectiveRow>(link, frame) == operations) return;
  MessageRow withdrawal;
  withdrawal.call = call;
  withdrawal.flags = MessageFlag::kCancelled;
  withdrawal.link = link;
  frame.Add(withdrawal);
}

}  // namespace rhpc::rccl
