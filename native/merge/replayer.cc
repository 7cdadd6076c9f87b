#include "merge/replayer.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "merge/endpoint.h"

namespace rhpc::replay {
namespace {
constexpr size_t kNone = IndexTable::kNone;
static_assert(MomentKind::kCount == 8);
}  // namespace

Replayer::Replayer(const Rules& rules, double* tracks, double* shifts, const std::vector<double>& slots,
                   const std::vector<double>& named)
    : rules_(rules),
      tracks_(tracks),
      shifts_(shifts),
      stays_(rules.ranks * rules.tracks_per_rank),
      rows_(rules.first_rows, rules.first_rows + rules.ranks),
      order_(rules.tracks_per_rank, [this](const Event& event) { Take(event); }),
      meeting_(1 + rules.scenarios, -kNever),
      transfers_(rules.transfers, rules.scenarios) {
  for (size_t track = 0; track < stays_.size(); track++) {
    has_rows_.push_back(rules.first_rows[RankOf(track)] < rules.first_rows[RankOf(track) + 1]);
  }
  const double* edit = rules.edits;
  for (int32_t row = 0; row <= rules.first_rows[rules.ranks]; row++) {
    while (edit < rules.edits_end && edit[Edit::kRow] < row) edit += Edit::kFields;
    edits_of_row_.push_back(edit);
  }
  for (size_t at = 0; at + 2 + rules.scenarios <= slots.size(); at += 2 + rules.scenarios) {
    std::copy_n(&slots[at + 1], 1 + rules.scenarios, SlotFor(slots[at]));
  }
  for (size_t at = 0; at + 3 <= named.size(); at += 3) named_[{named[at], named[at + 1]}] = named[at + 2];
}

[[gnu::flatten]] void Replayer::Run(RecordReader& reader, std::vector<std::string> paths, size_t bucket, size_t count) {
  const auto wants = [this](const double* moment) {
    const size_t track = static_cast<int64_t>(moment[Moment::kTrack]);
    if (track >= stays_.size()) throw std::runtime_error("a scratch file was changed");
    return !rules_.Measures() || has_rows_[track];
  };
  reader.VisitSorted(std::move(paths), bucket, count, Moment::kFields, wants, [this](const double* moment) {
    const auto whole = [moment](size_t field) { return static_cast<int64_t>(moment[field]); };
    const int64_t order = whole(Moment::kOrder);
    const size_t track = whole(Moment::kTrack);
    const Event event = {static_cast<int>(order & 7),
                         static_cast<double>(order >> 3),
                         track,
                         static_cast<uint64_t>(whole(Moment::kSlot)),
                         moment[Moment::kLength],
                         static_cast<uint32_t>(whole(Moment::kFlags)),
                         static_cast<uint64_t>(whole(Moment::kKey))};
    if (!order_.Holds(event)) Take(event);
  });
  order_.Flush();
}

void Replayer::Finish() {
  for (size_t track = 0; track < stays_.size(); track++) Book(track);
}

std::vector<double> Replayer::Slots() const {
  std::map<uint64_t, size_t> open;
  for (const auto& [id, slot] : slot_of_id_.entries()) {
    if (id != 0) open[id] = slot;
  }
  std::vector<double> all;
  for (const auto& [id, slot] : open) {
    all.push_back(id);
    all.insert(all.end(), &slots_[slot], &slots_[slot] + 1 + rules_.scenarios);
  }
  return all;
}

std::vector<double> Replayer::Named() const {
  std::vector<double> all;
  for (const auto& [where, ns] : named_) all.insert(all.end(), {1.0 * where.first, 1.0 * where.second, ns});
  return all;
}

uint64_t Replayer::NameWork(size_t track, uint64_t key) {
  const size_t place = key / WorkKey::kPlace;
  const bool is_message = place < rules_.places && !(key & WorkKey::kCollective);
  const int64_t exchange = is_message ? rules_.exchanges[place] : place;
  const double before = std::exchange(Use(track)[Track::kExchange], exchange);
  if (!is_message || before < 0 || before == exchange || exchange >= WorkKey::kFrom / WorkKey::kPlace) return key;
  const int64_t from = static_cast<int64_t>(before) % (WorkKey::kEnters / WorkKey::kFrom);
  return WorkKey::kEnters + from * WorkKey::kFrom + exchange * WorkKey::kPlace;
}

void Replayer::Take(Event event) {
  const bool is_call = event.kind == MomentKind::kHostPost || event.kind == MomentKind::kLeave;
  event.place = event.key / WorkKey::kPlace;
  if (is_call && !(event.flags & MomentFlag::kOnGpu)) event.key = NameWork(event.track, event.key);
  const auto& [kind, ns, track, slot, length_ns, flags, key, place] = event;
  switch (kind) {
    case MomentKind::kHostPost:
      if (flags & MomentFlag::kMeets) return Meet(event);
      WorkUntil(track, ns + length_ns, key);
      [[fallthrough]];
    case MomentKind::kStreamPost:
      if (!rules_.Measures()) Post(track, ns, ns + length_ns, SlotFor(slot));
      return;
    case MomentKind::kKernelPost:
      if (!rules_.Measures()) PostByKernel(event);
      return;
    case MomentKind::kKernelEnd:
      if (slot != 0) EndStay({MomentKind::kKernelStart, ns - length_ns, track, slot, kNever, MomentFlag::kLast, 0});
      Use(track)[Track::kAt] = ns - length_ns;
      return WorkUntil(track, ns, key);
    case MomentKind::kKernelStart:
      event.length_ns = kNever;
      return EndStay(event);
    case MomentKind::kNamed:
      Use(track);
      named_[{track, key}] += length_ns;
      return;
    default:
      return EndStay(event);
  }
}

void Replayer::Meet(const Event& event) {
  const double start_ns = event.ns + event.length_ns, end_ns = event.ns + static_cast<int64_t>(event.slot);
  WorkUntil(event.track, start_ns, event.key);
  if (rules_.Measures()) {
    double& at_ns = Use(event.track)[Track::kAt];
    at_ns = std::max(at_ns, end_ns);
    return;
  }
  Post(event.track, start_ns, start_ns, meeting_.data());
  // Copying an event that was just put together stalls the processor.
  Event& leave = members_.emplace_back();
  leave.kind = MomentKind::kLeave;
  leave.ns = end_ns;
  leave.track = event.track;
  leave.length_ns = end_ns - start_ns;
  leave.flags = event.flags;
  leave.place = event.place;
  if (!(event.flags & MomentFlag::kLast)) return;
  for (const Event& member : members_) Need(member, member.track, meeting_.data());
  members_.clear();
  std::fill(meeting_.begin(), meeting_.end(), -kNever);
}

// Where the clocks put it before its kernel's opening, the stream that has come furthest stands in.
void Replayer::PostByKernel(const Event& event) {
  const double start_ns = event.ns + event.length_ns;
  size_t furthest = event.track;
  bool found = false;
  for (size_t stream = event.track + 1; stream < event.track + rules_.tracks_per_rank; stream++) {
    const double* track = tracks_ + stream * Track::kFields;
    if (furthest == event.track || track[Track::kAt] > tracks_[furthest * Track::kFields + Track::kAt])
      furthest = stream;
    if (track[Track::kOpened] != start_ns) continue;
    found = true;
    Post(stream, event.ns, start_ns, SlotFor(event.slot));
  }
  if (!found) Post(furthest, event.ns, start_ns, SlotFor(event.slot));
}

void Replayer::EndStay(const Event& event) {
  const size_t index = event.slot == 0 || rules_.Measures() ? kNone : slot_of_id_.Get(event.slot);
  const double* slot = index == kNone ? nullptr : &slots_[index];
  if (event.flags & MomentFlag::kOnGpu) {
    EndKernels(event, slot);
  } else {
    const double start_ns = event.ns - event.length_ns;
    if (start_ns > Use(event.track)[Track::kAt]) WorkUntil(event.track, start_ns, event.key);
    Need(event, event.track, slot);
  }
  if (event.flags & MomentFlag::kOpens) {
    double* track = Use(event.track);
    track[Track::kOpened] = event.ns - std::min<double>(ReplayLimit::kOverlapNs, event.key / 2);
    track[Track::kCloses] = track[Track::kOpened] + event.key;
  }
  if (slot && event.flags & MomentFlag::kLast) {
    slot_of_id_.Erase(event.slot);
    free_slots_.push_back(index);
  }
}

// Two streams can start kernels in one nanosecond, and one operation can have several kernels.
void Replayer::EndKernels(const Event& event, const double* slot) {
  size_t begun = kNone;
  bool found = false;
  for (size_t stream = event.track + 1; stream < event.track + rules_.tracks_per_rank; stream++) {
    const double* track = tracks_ + stream * Track::kFields;
    if (track[Track::kOpened] != event.ns - event.length_ns) continue;
    begun = stream;
    if (track[Track::kCloses] != event.ns) continue;
    found = true;
    Need(event, stream, slot);
  }
  if (!found && begun != kNone) Need(event, begun, slot);
}

// Since when there has been no gap.
double Replayer::KnownFrom(double ns) const {
  const double* next = std::upper_bound(rules_.gaps, rules_.gaps_end, ns);
  return (next - rules_.gaps) % 2 == 1 ? ns : next == rules_.gaps ? -kNever : next[-1];
}

void Replayer::WorkUntil(size_t track, double ns, uint32_t key) {
  double& at_ns = Use(track)[Track::kAt];
  if (rules_.gaps != rules_.gaps_end) at_ns = std::max(at_ns, KnownFrom(ns));
  const double work_ns = ns - at_ns;
  // A rank without work can be given some only where it has a piece, however short.
  if (work_ns < 0 || (work_ns == 0 && !(key & WorkKey::kCollective))) return;
  at_ns = ns;
  if (!has_rows_[track]) return;
  const size_t rank = RankOf(track);
  const int32_t first_row = rules_.first_rows[rank];
  const double middle_ns = ns - work_ns / 2;
  int32_t& row = rows_[rank];
  while (middle_ns >= rules_.ends_ns[row]) row++;
  while (row > first_row && middle_ns < rules_.ends_ns[row - 1]) row--;
  Work(track, row, key, work_ns);
}

void Replayer::Work(size_t track, size_t row, uint32_t key, double ns) {
  if (rules_.Measures()) {
    AddCell(row, key, ns, ns);
    for (auto at = named_.lower_bound({track, 0}); at != named_.end() && at->first.first == track;) {
      AddCell(row, key + at->first.second, at->second, 0);
      at = named_.erase(at);
    }
    return;
  }
  const double *edit = edits_of_row_[row], *const end = edits_of_row_[row + 1];
  for (size_t count = (end - edit) / Edit::kFields; count > 0;) {
    const size_t half = count / 2;
    const bool is_before = edit[half * Edit::kFields + Edit::kKey] < key;
    if (is_before) edit += (half + 1) * Edit::kFields;
    count = is_before ? count - half - 1 : half;
  }
  double scenario = -1, length_ns = ns;
  for (; edit < end && edit[Edit::kKey] == key; edit += Edit::kFields) {
    if (std::exchange(scenario, edit[Edit::kScenario]) != edit[Edit::kScenario]) length_ns = ns;
    const double changed_ns = std::min(
        (edit[Edit::kCurve] * length_ns + edit[Edit::kFactor]) * length_ns + edit[Edit::kAdd], edit[Edit::kMost]);
    const double whole_ns = static_cast<int64_t>(std::clamp(changed_ns, 0.0, 0x1p62) + 0.5);
    shifts_[track * rules_.scenarios + static_cast<int32_t>(scenario)] += whole_ns - std::exchange(length_ns, whole_ns);
  }
}

void Replayer::AddCell(size_t row, uint32_t key, double sum_ns, double longest_ns) {
  const uint64_t id = Pair(row + 1, key);
  size_t at = cell_of_id_.Get(id);
  if (at == kNone) {
    cell_of_id_.Add(id, at = cells_.size());
    cells_.resize(at + Cell::kFields);
    cells_[at + Cell::kRow] = row;
    cells_[at + Cell::kKey] = key;
  }
  cells_[at + Cell::kSum] += sum_ns;
  cells_[at + Cell::kCount]++;
  cells_[at + Cell::kSquares] += longest_ns * longest_ns;
  cells_[at + Cell::kLongest] = std::max(cells_[at + Cell::kLongest], longest_ns);
}

void Replayer::Post(size_t track, double ns, double ready_ns, double* slot) {
  Use(track);
  slot[0] = std::max(slot[0], std::min(ns, ready_ns));
  const double* shifts = shifts_ + track * rules_.scenarios;
  for (size_t at = 0; at < rules_.scenarios; at++) slot[1 + at] = std::max(slot[1 + at], ready_ns + shifts[at]);
}

// A stay ends as long after the later of its start and its partners' posts as it really did, as far as that is
// explained.
void Replayer::Need(const Event& event, size_t track, const double* slot) {
  double& at_ns = Use(track)[Track::kAt];
  Stay& stay = stays_[track];
  const double end_ns = event.ns;
  if (at_ns > end_ns) return;
  const double from_ns = std::exchange(at_ns, end_ns);
  if (rules_.Measures()) return;
  if (stay.end_ns != end_ns || stay.kind != event.kind || event.flags & MomentFlag::kMeets) {
    Book(track);
    const double start_ns = std::max(end_ns - event.length_ns, event.flags & MomentFlag::kOnGpu ? -kNever : from_ns);
    stay = {event.flags & MomentFlag::kMeets ? NAN : end_ns, event.kind, start_ns, 0, 0, end_ns - start_ns};
  }
  const Stay before = stay;
  const bool is_local = event.kind != MomentKind::kLeave || event.flags & MomentFlag::kLocal;
  stay.load.bytes += BytesOf(event.flags);
  if (!(event.flags & MomentFlag::kUnmatched)) {
    const double ns_per_byte =
        event.flags & MomentFlag::kFar ? ReplayLimit::kMostFarNsPerByte : ReplayLimit::kMostNsPerByte;
    // Once all its partners' kernels run, a kernel waits for nothing else, however slow the transfer is.
    const bool is_unbounded = is_local || event.flags & MomentFlag::kOnGpu;
    stay.explained_ns += is_unbounded ? kNever : ReplayLimit::kMostLatencyNs + ns_per_byte * BytesOf(event.flags);
  }
  if (slot) stay.ready_ns = std::max(stay.ready_ns, slot[0]);
  stay.load.Add(event.flags, event.place, end_ns, end_ns - stay.ready_ns);
  stay.factors = transfers_.FactorsOf(stay.load, RankOf(track));
  const double kept_ns = std::min(end_ns - stay.ready_ns, stay.explained_ns);
  stay.transfer_ns = is_local ? 0 : kept_ns;
  stay.local_ns = kept_ns - stay.transfer_ns;
  Use(track)[Track::kTransfer] += stay.transfer_ns - before.transfer_ns;
  double* shifts = shifts_ + track * rules_.scenarios;
  for (size_t at = 0; at < rules_.scenarios; at++) {
    const double start_ns = end_ns + shifts[at] - before.local_ns - TransferNs(at, track, end_ns, before);
    const double ready_ns = slot ? std::max(start_ns, slot[1 + at]) : start_ns;
    shifts[at] = ready_ns + stay.local_ns + TransferNs(at, track, end_ns, stay) - end_ns;
  }
}

void Replayer::Book(size_t track) {
  Load& load = stays_[track].load;
  if (!load.IsTimed()) return;
  Use(track)[load.IsSmall() ? Track::kSmall : Track::kLarge] += load.ns;
  if (transfers_.IsJudged(load)) Use(track)[load.IsSmall() ? Track::kJudgedSmall : Track::kJudgedLarge] += load.ns;
  transfers_.Add(load, RankOf(track));
  load = {};
}

double Replayer::TransferNs(size_t scenario, size_t track, double end_ns, const Stay& stay) const {
  const double* network = rules_.networks + scenario * Network::kFields;
  const double own_ns = stay.factors ? std::round(stay.factors[scenario] * stay.transfer_ns) : stay.transfer_ns;
  if (network[Network::kFactor] == 1) return own_ns;
  const bool is_changed = rules_.on_networks[scenario * rules_.ranks + RankOf(track)] &&
                          end_ns >= network[Network::kFrom] && end_ns < network[Network::kUntil] &&
                          stay.load.bytes >= network[Network::kLeastBytes];
  if (!is_changed) return own_ns;
  const double least_ns = std::min(stay.transfer_ns, network[Network::kNsPerByte] * stay.load.bytes);
  return std::min(own_ns, std::round(std::max(network[Network::kFactor] * stay.transfer_ns, least_ns)));
}

double* Replayer::SlotFor(uint64_t id) {
  size_t slot = slot_of_id_.Get(id);
  if (slot != kNone) return &slots_[slot];
  if (free_slots_.empty()) {
    slot = slots_.size();
    slots_.resize(slot + 1 + rules_.scenarios);
  } else {
    slot = free_slots_.back();
    free_slots_.pop_back();
  }
  slot_of_id_.Add(id, slot);
  std::fill_n(&slots_[slot], 1 + rules_.scenarios, -kNever);
  return &slots_[slot];
}

double* Replayer::Use(size_t track) {
  double* fields = tracks_ + track * Track::kFields;
  fields[Track::kUsed] = 1;
  return fields;
}

}  // namespace rhpc::replay
