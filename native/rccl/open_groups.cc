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

template <typename Row>
void RemoveRows(int64_t link, Frame& frame) {
  Table& table = frame.table(Row::kTable);
  const uint64_t* links = table.column(offsetof(Row, link) / sizeof(uint64_t));
  const size_t first = std::find(links, links + table.rows(), static_cast<uint64_t>(link)) - links;
  std::vector<Row> later;
  for (size_t index = first; index < table.rows(); index++) later.push_back(frame.Get<Row>(index));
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
}

}  // namespace

void NoteInGroup(int64_t link, int64_t& count) { counted().push_back({link, &count}); }

void ForgetGroup(int64_t link) {
  const auto is_its = [link](const Counted& one) { return one.link == link; };
  counted().erase(std::remove_if(counted().begin(), counted().end(), is_its), counted().end());
}

void UndoGroup(int64_t link, Frame& frame) {
  for (const Counted& one : counted()) *one.count -= one.link == link;
  ForgetGroup(link);
  RemoveRows<MessageRow>(link, frame);
  RemoveRows<CollectiveRow>(link, frame);
}

}  // namespace rhpc::rccl
