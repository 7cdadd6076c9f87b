#include "merge/join.h"

#include <stdexcept>
#include <tuple>
#include <utility>

namespace rhpc {
namespace {
// Few enough to stay in the processor's cache.
constexpr size_t kUsualRows = 1024;
}  // namespace

size_t Join::Load(std::vector<std::string> paths, size_t partition, bool across_nodes) {
  reader_.Open(std::move(paths));
  reader_.Load(partition * kPartsOfPartition, across_nodes ? 1 : kPartsOfPartition);
  ListRuns();
  messages_ = collectives_ = {};
  size_t most_rows = 0;
  for (Run *first = runs_.data(), *last = first + runs_.size(), *end = first; first < last; first = end) {
    size_t endpoints = 0;
    bool spans_nodes = false;
    for (; end < last && end->hash == first->hash; end++) {
      endpoints += end->rows;
      spans_nodes |= end->thread.node != first->thread.node;
    }
    if (across_nodes && !spans_nodes) continue;
    const Group group{first, end, endpoints};
    const auto by_member = [](const Run& a, const Run& b) { return a.member < b.member; };
    if (group.is_collective() && !std::is_sorted(first, end, by_member)) std::stable_sort(first, end, by_member);
    (group.is_collective() ? collectives_ : messages_).all.push_back(group);
    most_rows = std::max(most_rows, group.is_collective() ? endpoints : 2 * endpoints);
  }
  if (most_rows > INT32_MAX) throw std::length_error("a partition of the merge is too large");
  if (rows_.size() < most_rows) {
    rows_.resize(most_rows);
    sequences_.resize(most_rows);
    tags_.resize(most_rows);
  }
  return most_rows;
}

// In order of their hashes, and else as they were written.
void Join::ListRuns() {
  runs_.clear();
  order_.clear();
  for (const SpillReader::Part& part : reader_.parts()) {
    const Renumbering& numbers = renumberings_.at(part.file);
    for (const char* in = reader_.data() + part.from; in < reader_.data() + part.to;) {
      Run run;
      uint16_t bytes;
      std::memcpy(&run.hash, in, sizeof run.hash);
      std::memcpy(&bytes, in + sizeof run.hash, sizeof bytes);
      run.next = in + sizeof run.hash + sizeof bytes;
      in = run.next + bytes;
      run.file = part.file;
      run.rows = TakeNumber(run.next);
      run.kind = TakeNumber(run.next);
      run.communicator = numbers.communicators.at(TakeNumber(run.next));
      run.key = TakeNumber(run.next);
      if (const auto listed = run.key ? unfolded_.find(run.key) : unfolded_.end(); listed != unfolded_.end()) {
        run.communicator = listed->second;
        run.key = 0;
      }
      run.member = TakeNumber(run.next);
      run.peer = TakeNumber(run.next);
      run.thread = numbers.threads.at(TakeNumber(run.next));
      if (run.rows > kBlockRows) throw std::runtime_error("a scratch file was changed");
      order_.push_back(Pair(run.hash, runs_.size()));
      runs_.push_back(run);
    }
  }
  std::sort(order_.begin(), order_.end());
  // In place, a cycle of the order at a time. A place that is filled then names itself.
  for (uint32_t first = 0; first < runs_.size(); first++) {
    const Run displaced = runs_[first];
    uint32_t to = first;
    for (uint32_t from; (from = std::exchange(order_[to], to)) != first; to = from) runs_[to] = runs_[from];
    runs_[to] = displaced;
  }
}

size_t Join::NextMessages(const EndpointColumns& out, size_t capacity) {
  return Next(messages_, out, capacity, nullptr);
}

size_t Join::NextCollectives(const EndpointColumns& out, size_t capacity, int32_t* ends) {
  return Next(collectives_, out, capacity, ends);
}

size_t Join::Next(Groups& groups, const EndpointColumns& out, size_t capacity, int32_t* ends) {
  size_t rows = 0;
  for (; groups.next < groups.all.size() && rows < kUsualRows; groups.next++) {
    const Group& group = groups.all[groups.next];
    if (rows + (ends ? 1 : 2) * group.endpoints > capacity) break;
    const size_t identities = NumberIdentities(group);
    rows = ends ? PlaceCollectives(group, identities, rows, ends) : PlaceMessages(group, identities, rows, out);
    FillColumns(group, out);
  }
  return rows;
}

namespace {
template <typename Run>
uint64_t ChannelOf(const Run& run) {
  if (run.kind & EndpointFlag::kCollective) return 0;
  return run.kind & EndpointFlag::kReceive ? Pair(run.peer, run.member) : Pair(run.member, run.peer);
}
}  // namespace

// Gives equal identities equal numbers in `rows_`, and returns a bound on those. Nearly always only the sequence
// numbers differ, and by little.
size_t Join::NumberIdentities(const Group& group) {
  const Run& first = *group.first;
  bool is_one_channel = true;
  uint32_t* sequences = sequences_.data();
  int32_t* tags = tags_.data();
  for (Run* run = group.first; run < group.end; sequences += run->rows, tags += run->rows, run++) {
    TakeColumn(run->next, run->rows, [=](size_t row, int64_t value) { sequences[row] = value; });
    TakeColumn(run->next, run->rows, [=](size_t row, int64_t value) { tags[row] = value; });
    is_one_channel &= run->communicator == first.communicator && run->key == first.key &&
                      ChannelOf(*run) == ChannelOf(first) && !(run->kind & EndpointFlag::kUnmatchable);
  }
  sequences = sequences_.data();
  tags = tags_.data();
  uint32_t other_sequences = 0, other_tags = 0, *rows = rows_.data();
  for (size_t at = 0; at < group.endpoints; at++) {
    other_sequences |= sequences[at] ^ sequences[0];
    other_tags |= tags[at] ^ tags[0];
    rows[at] = sequences[at] % kBlockRows;
  }
  const bool are_alike = is_one_channel && other_sequences < kBlockRows && (group.is_collective() || other_tags == 0);
  return are_alike && group.endpoints > 8 ? kBlockRows : NumberBySorting(group);
}

size_t Join::NumberBySorting(const Group& group) {
  struct Item {
    std::tuple<uint64_t, int64_t, uint64_t, uint64_t> identity;
    uint32_t endpoint;
  };
  thread_local std::vector<Item> items;
  items.clear();
  for (const Run* run = group.first; run < group.end; run++) {
    for (uint32_t at = items.size(), end = at + run->rows; at < end; at++) {
      const uint32_t alone = run->kind & EndpointFlag::kUnmatchable ? at + 1 : 0;
      const uint32_t tag = group.is_collective() ? 0 : tags_[at];
      items.push_back({{Pair(alone, run->communicator), run->key, ChannelOf(*run), Pair(tag, sequences_[at])}, at});
    }
  }
  std::sort(items.begin(), items.end(), [](const Item& a, const Item& b) { return a.identity < b.identity; });
  size_t number = 0;
  for (size_t at = 0; at < items.size(); at++) {
    number += at > 0 && items[at].identity != items[at - 1].identity;
    rows_[items[at].endpoint] = number;
  }
  return number + 1;
}

// An identity has one message, unless the recorder ran out of counters: then sends and receives pair in order.
size_t Join::PlaceMessages(const Group& group, size_t identities, size_t row, const EndpointColumns& out) {
  places_.assign(2 * identities, 0);
  uint32_t *places = places_.data(), *rows = rows_.data();
  for (const Run* run = group.first; run < group.end; run++) {
    const uint32_t side = (run->kind & EndpointFlag::kReceive) != 0;
    for (const uint32_t* end = rows + run->rows; rows < end; rows++) places[*rows = 2 * *rows + side]++;
  }
  for (size_t at = 0; at < 2 * identities; at += 2) {
    const uint32_t sends = std::exchange(places[at], row), receives = std::exchange(places[at + 1], row + 1);
    for (uint32_t lacking = sends; lacking < receives; lacking++) out.flags[row + 2 * lacking] = EndpointFlag::kMissing;
    for (uint32_t lacking = receives; lacking < sends; lacking++) {
      out.flags[row + 2 * lacking + 1] = EndpointFlag::kMissing;
    }
    row += 2 * std::max(sends, receives);
  }
  rows = rows_.data();
  for (size_t at = 0; at < group.endpoints; at++) rows[at] = (places[rows[at]] += 2) - 2;
  return row;
}

size_t Join::PlaceCollectives(const Group& group, size_t identities, size_t row, int32_t* ends) {
  places_.assign(identities, 0);
  uint32_t *places = places_.data(), *rows = rows_.data();
  for (size_t at = 0; at < group.endpoints; at++) places[rows[at]]++;
  for (size_t at = 0; at < identities; at++) {
    const uint32_t members = std::exchange(places[at], row);
    if (members > 0) ends[row] = row + members;
    row += members;
  }
  for (size_t at = 0; at < group.endpoints; at++) rows[at] = places[rows[at]]++;
  return row;
}

// A column or a few at a time, since a run's rows lie far apart and those of the next run beside them.
RHPC_VECTORISED void Join::FillColumns(const Group& group, const EndpointColumns& columns) {
  const EndpointColumns out = columns;
  const auto each_run = [&](auto fill) {
    const uint32_t* rows = rows_.data();
    for (Run* run = group.first; run < group.end; rows += run->rows, run++) fill(*run, rows);
  };
  const auto repeat = [&](int32_t* column, auto value_of) {
    each_run([=](const Run& run, const uint32_t* rows) {
      const int32_t value = value_of(run);
      for (size_t at = 0, count = run.rows; at < count; at++) column[rows[at]] = value;
    });
  };
  const auto copy = [&](auto* column) {
    each_run([=](Run& run, const uint32_t* rows) {
      TakeColumn(run.next, run.rows, [=](size_t at, auto value) { column[rows[at]] = value; });
    });
  };
  const auto renumber = [&](int32_t* column, std::vector<int32_t> Renumbering::*table) {
    each_run([=](Run& run, const uint32_t* rows) {
      const std::vector<int32_t>& numbers = renumberings_[run.file].*table;
      const int32_t* first = numbers.data();
      const size_t count = numbers.size();
      TakeColumn(run.next, run.rows, [=](size_t at, size_t own) { column[rows[at]] = own < count ? first[own] : 0; });
    });
  };
  for (size_t at = 0; at < group.endpoints; at++) out.sequence[rows_[at]] = sequences_[at];
  for (size_t at = 0; at < group.endpoints; at++) out.tag_or_count[rows_[at]] = tags_[at];
  repeat(out.communicator, [](const Run& run) { return run.communicator; });
  repeat(out.member, [](const Run& run) { return run.member; });
  repeat(out.thread, [](const Run& run) { return run.thread.number; });
  repeat(out.rank, [](const Run& run) { return run.thread.rank; });
  repeat(out.node, [](const Run& run) { return run.thread.node; });
  copy(out.peer_or_root);
  copy(out.flags);
  renumber(out.place, &Renumbering::places);
  renumber(out.shape, &Renumbering::shapes);
  copy(out.bytes);
  copy(out.share);
  each_run([&](Run& run, const uint32_t* rows) { FillTimes(run, rows, out); });
}

inline void Join::FillTimes(Run& run, const uint32_t* rows, const EndpointColumns& out) {
  const size_t count = run.rows;
  double times[4 * kBlockRows];
  double *called = times, *start = called + count, *end = start + count, *since = end + count;
  TakeColumn(run.next, count, [=](size_t at, double ns) { called[at] = ns; });
  TakeColumn(run.next, count, [=](size_t at, double ns) { start[at] = called[at] + ns; });
  TakeColumn(run.next, count, [=](size_t at, double ns) { end[at] = start[at] + ns; });
  TakeColumn(run.next, count,
             [=](size_t at, double ns) { since[at] = ns == 0 ? -kNever : called[at] - ns + (ns > 0); });
  if (!clocks_.empty()) clocks_.at(run.thread.node).AlignAll(times, 4 * count);
  for (size_t at = 0; at < count; at++) {
    const size_t row = rows[at];
    out.called_ns[row] = called[at];
    out.ready_ns[row] = out.flags[row] & EndpointFlag::kOnGpu ? start[at] : called[at];
    out.start_ns[row] = start[at];
    out.end_ns[row] = end[at];
    out.since_ns[row] = since[at];
  }
}

}  // namespace rhpc
