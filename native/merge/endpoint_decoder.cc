#include "merge/endpoint_decoder.h"

#include <algorithm>
#include <utility>

#include "records.h"

namespace rhpc {
namespace {
constexpr size_t kFoldedBetweenDrops = 4096;
constexpr std::array<uint32_t, 3> kNoShape = {UINT32_MAX, 0, 0};
// A channel's messages are joined 64 sequence numbers and tags at a time. So are a communicator's collectives, as far
// as they make no more than about 100,000 endpoints.
constexpr int kRunBits = 6;
int RunBitsOf(const Seat& seat) { return std::clamp(__builtin_clz(seat.size | 1) - 15, 1, kRunBits); }
}  // namespace

EndpointDecoder::EndpointDecoder(EndpointWriter& writer, Catalogue& catalogue, bool traces_kernels)
    : writer_(writer),
      catalogue_(catalogue),
      traces_kernels_(traces_kernels),
      requests_([this](Draft& draft) { Spill(draft); }),
      links_([this](Draft& draft) { EmitRccl(draft); }) {
  recent_shapes_.fill({kNoShape, 0});
}

[[gnu::flatten]] void EndpointDecoder::Add(const Rows& rows) {
  rows_ = rows;
  checked_call_ = -1;
  for (size_t row = 0, next = 0;; row++) {
    const double call = row < rows.collective.length ? rows.collective.call[row] : kNever;
    for (; next < rows.message.length && rows.message.call[next] <= call; next++) AddMessage(next);
    if (row == rows.collective.length) return;
    AddCollective(row);
  }
}

void EndpointDecoder::AddOpen(const Rows& state) {
  rows_ = state;
  // The state's texts are numbered apart from the events'.
  ForgetDescriptors();
  shapes_.clear();
  recent_shapes_.fill({kNoShape, 0});
  for (size_t row = 0; row < state.collective.length; row++) {
    Seat& seat = SeatOf(Whole(state.collective.communicator[row]));
    const uint32_t sequence = Whole(state.collective.sequence[row]);
    KeepFirst(seat.first_open, sequence);
    seat.last_use = ++uses_;
    if (sequence <= seat.posted) continue;
    seat.posted = sequence;
    KeepFirst(seat.first_posted, sequence);
    Draft open;
    PostCollective(open, row, seat);
    Spill(open);
  }
}

void EndpointDecoder::Finish(bool cut_off) {
  requests_.GiveUpAll();
  links_.Finish(cut_off);
}

std::vector<const Seat*> EndpointDecoder::Seats(size_t most_folded) const {
  std::vector<const Seat*> seats = listed_, folded;
  for (const auto& [member, seat] : seats_) {
    if (seat.folded) folded.push_back(&seat);
  }
  std::stable_sort(folded.begin(), folded.end(), [](auto* a, auto* b) { return a->last_use < b->last_use; });
  seats.insert(seats.end(), folded.end() - std::min(most_folded, folded.size()), folded.end());
  return seats;
}

void EndpointDecoder::AddMessage(size_t row) {
  const MessageColumns& message = rows_.message;
  const uint32_t flags = Whole(message.flags[row]), sequence = Whole(message.sequence[row]);
  const int64_t request = Whole(message.request[row]);
  Draft* found = flags & MessageFlag::kPosted || request == 0 ? nullptr : requests_.Find(request);
  if (flags & (MessageFlag::kNumbered | MessageFlag::kCancelled)) {
    if (found) Decide(*found, flags, sequence);
    if (message.link[row] != 0) links_.Withdraw(Whole(message.link[row]));
    return;
  }
  const size_t call = Whole(message.call[row]);
  const int32_t peer = Whole(message.peer[row]);
  const bool is_probe = flags & MessageFlag::kProbe, receives = flags & MessageFlag::kReceive;
  if (!found && !receives && !(flags & MessageFlag::kPosted) && requests_.WasGivenUp(request)) return;
  Seat& seat = SeatOf(Whole(message.communicator[row]));
  Draft& draft = found ? *found : is_probe ? probed_ : seat.is_rccl || request == 0 ? single_ : requests_.Open(request);
  if (!found) {
    Begin(draft, call, seat, receives ? +EndpointFlag::kReceive : 0);
    if (!is_probe) draft.since_ns = LastOnChannel(draft, peer);
  }
  draft.peer_or_root = peer;
  draft.tag_or_count = Whole(message.tag[row]);
  draft.sequence = sequence;
  draft.bytes = message.bytes[row];
  if (flags & MessageFlag::kUncertain) draft.flags |= EndpointFlag::kUncertain;
  if (is_probe) return;
  if (seat.is_rccl) {
    AddRccl(draft, call, message.link[row], NAN);
  } else if (flags & MessageFlag::kCompleted) {
    Complete(draft, call);
    if (IsAmongOthers(row)) draft.flags |= EndpointFlag::kAmongOthers;
    if (receives && probed_.sequence != 0) JoinProbe(draft);
    if (sequence != 0 || request == 0) Emit(draft);
  }
}

void EndpointDecoder::AddCollective(size_t row) {
  const CollectiveColumns& collective = rows_.collective;
  const uint32_t flags = Whole(collective.flags[row]);
  const int64_t request = Whole(collective.request[row]);
  const size_t call = Whole(collective.call[row]);
  Seat& seat = SeatOf(Whole(collective.communicator[row]));
  Draft* found = flags & MessageFlag::kPosted || request == 0 ? nullptr : requests_.Find(request);
  Draft& draft = found ? *found : seat.is_rccl || request == 0 ? single_ : requests_.Open(request);
  if (!found) {
    PostCollective(draft, row, seat);
    seat.posted = std::max(seat.posted, draft.sequence);
    if (flags & MessageFlag::kPosted) KeepFirst(seat.first_posted, draft.sequence);
    if (!seat.is_rccl) draft.since_ns = LastInStep(draft, draft.called_ns);
  }
  if (seat.is_rccl) {
    AddRccl(draft, call, collective.link[row], collective.stream[row]);
  } else if (flags & MessageFlag::kCompleted) {
    if (found) draft.flags |= EndpointFlag::kNonBlocking;
    Complete(draft, call);
    NoteCompleted(draft);
    Emit(draft);
  }
}

void EndpointDecoder::Begin(Draft& draft, size_t call, Seat& seat, uint32_t flags) {
  seat.last_use = ++uses_;
  draft.seat = &seat;
  draft.communicator = seat.communicator;
  draft.member = seat.member;
  draft.flags = seat.matchable ? flags : flags | EndpointFlag::kUnmatchable;
  draft.called_ns = draft.start_ns = rows_.call.start[call];
  draft.end_ns = kNever;
  draft.thread = ThreadOf(call);
  draft.place = rows_.call.place(call);
  draft.shape = 0;
}

void EndpointDecoder::PostCollective(Draft& draft, size_t row, Seat& seat) {
  const CollectiveColumns& collective = rows_.collective;
  Begin(draft, Whole(collective.call[row]), seat, EndpointFlag::kCollective);
  draft.shape = ShapeOf(row);
  draft.sequence = Whole(collective.sequence[row]);
  draft.peer_or_root = Whole(collective.root[row]);
  draft.tag_or_count = std::min<int64_t>(Whole(collective.count[row]), INT32_MAX);
  draft.bytes = collective.bytes[row];
}

void EndpointDecoder::Complete(Draft& draft, size_t row) {
  const CallColumns& call = rows_.call;
  if (call.more_flags) draft.flags |= call.more_flags[row];
  if (draft.flags & EndpointFlag::kListened) {
    draft.start_ns = call.end[row];
  } else {
    if (call.thread[row] != last_thread_) {
      last_thread_ = call.thread[row];
      other_thread_ns_ = last_start_ns_;
    }
    last_start_ns_ = call.start[row];
    // While another of its threads goes on making calls, the rank is not held up.
    draft.start_ns = std::min(call.end[row], std::max(call.waits_from[row], other_thread_ns_));
  }
  draft.end_ns = call.end[row];
  draft.thread = ThreadOf(row);
  draft.place = call.place(row);
}

bool EndpointDecoder::IsAmongOthers(size_t row) {
  const MessageColumns& message = rows_.message;
  if (message.call[row] == checked_call_) return has_several_peers_;
  checked_call_ = message.call[row];
  has_several_peers_ = false;
  size_t other = row;
  while (other > 0 && message.call[other - 1] == checked_call_) other--;
  for (; other < message.length && message.call[other] == checked_call_; other++) {
    has_several_peers_ |= message.peer[other] != message.peer[row];
  }
  return has_several_peers_;
}

// The wait for a probed message is in the probe, not in the receive that follows.
void EndpointDecoder::JoinProbe(Draft& draft) {
  const bool same_channel = probed_.seat == draft.seat && probed_.peer_or_root == draft.peer_or_root;
  if (!same_channel || probed_.tag_or_count != draft.tag_or_count || probed_.sequence != draft.sequence) return;
  draft.start_ns = std::min(draft.start_ns, probed_.start_ns);
  draft.place = probed_.place;
  probed_.sequence = 0;
}

[[gnu::noinline]] void EndpointDecoder::Decide(Draft& draft, uint32_t flags, uint32_t sequence) {
  draft.sequence = sequence;
  if (flags & MessageFlag::kUncertain) draft.flags |= EndpointFlag::kUncertain;
  if (flags & MessageFlag::kCancelled) {
    requests_.Close(draft);
  } else if (draft.end_ns < kNever) {
    Emit(draft);
  }
}

[[gnu::noinline]] void EndpointDecoder::AddRccl(Draft& draft, size_t call, double link, double stream) {
  draft.end_ns = rows_.call.end[call];
  if (traces_kernels_ && link != 0) {
    links_.AddOperation(Whole(link), draft, stream);
  } else {
    EmitRccl(draft);
  }
}

void EndpointDecoder::EmitRccl(Draft& draft) {
  if (draft.flags & EndpointFlag::kCollective) {
    draft.since_ns = LastInStep(draft, draft.start_ns);
    if (draft.end_ns < kNever) NoteCompleted(draft);
  }
  Spill(draft);
}

void EndpointDecoder::Emit(Draft& draft) {
  Spill(draft);
  if (&draft != &single_) requests_.Close(draft);
}

// Writes it as it stands.
void EndpointDecoder::Spill(Draft& draft) {
  if (draft.sequence == 0) draft.flags |= EndpointFlag::kUnmatchable;
  const Seat& seat = *draft.seat;
  uint32_t hash;
  bool is_near;
  if (draft.flags & EndpointFlag::kCollective) {
    hash = Stir(seat.key, draft.sequence >> RunBitsOf(seat));
    is_near = seat.near_to - seat.near_from == seat.size;
  } else {
    hash = Stir(seat.key ^ Pair(SourceOf(draft), DestinationOf(draft)),
                Pair(draft.tag_or_count >> kRunBits, draft.sequence >> kRunBits));
    is_near = draft.peer_or_root >= seat.near_from && draft.peer_or_root < seat.near_to;
  }
  if (draft.flags & EndpointFlag::kUnmatchable) hash = Stir(seat.key + seat.member, unmatchable_++ >> kRunBits);
  // Collectives and messages never share a hash.
  static_assert(EndpointFlag::kCollective == 1);
  writer_.Add(draft, seat.folded ? seat.key : 0, (hash & ~1u) | (draft.flags & EndpointFlag::kCollective), is_near);
}

void EndpointDecoder::NoteCompleted(const Draft& draft) {
  Seat& seat = *draft.seat;
  seat.completed = std::max(seat.completed, draft.sequence);
  if (draft.shape >= shape_holds_all_.size() || !shape_holds_all_[draft.shape]) return;
  seat.in_step_ns = draft.end_ns;
  if (!seat.is_rccl && seat.holds_the_job) job_in_step_ns_ = draft.end_ns;
}

double EndpointDecoder::LastInStep(const Draft& draft, double ready_ns) {
  Seat& seat = *draft.seat;
  if (seat.ready_by_shape.size() <= draft.shape) seat.ready_by_shape.resize(draft.shape + 1, -kNever);
  const double same_shape_ns = std::exchange(seat.ready_by_shape[draft.shape], ready_ns);
  // Kernels are settled long after the host's calls around them were read.
  return std::max({seat.in_step_ns, seat.is_rccl ? -kNever : job_in_step_ns_, same_shape_ns});
}

double EndpointDecoder::LastOnChannel(const Draft& draft, int32_t peer) {
  const uint32_t hash = Stir(draft.seat->key, Pair(peer, draft.flags & EndpointFlag::kReceive));
  Channel& channel = channels_[hash % channels_.size()];
  const double last_ns = channel.hash == hash ? channel.posted_ns : -kNever;
  channel = {hash, draft.called_ns};
  return std::max({last_ns, draft.seat->in_step_ns, job_in_step_ns_});
}

void EndpointDecoder::ForgetDescriptors() {
  seat_of_text_.clear();
  if (new_folded_ >= kFoldedBetweenDrops) DropIdleSeats();
}

// MPI's folded communicators that have had no use since the last time. One that is used again starts afresh.
void EndpointDecoder::DropIdleSeats() {
  requests_.ForEach(
      [this](const Draft& draft) { draft.seat->last_use = std::max(draft.seat->last_use, uses_at_last_drop_ + 1); });
  for (auto place = seats_.begin(); place != seats_.end();) {
    const Seat& seat = place->second;
    const bool is_idle = seat.folded && !seat.is_rccl && seat.last_use <= uses_at_last_drop_ && &seat != probed_.seat;
    place = is_idle ? seats_.erase(place) : std::next(place);
  }
  new_folded_ = 0;
  uses_at_last_drop_ = uses_;
}

Seat& EndpointDecoder::SeatOf(uint32_t descriptor) {
  const bool is_known = descriptor < seat_of_text_.size() && seat_of_text_[descriptor];
  return is_known ? *seat_of_text_[descriptor] : NewSeat(descriptor);
}

[[gnu::noinline]] Seat& EndpointDecoder::NewSeat(uint32_t descriptor) {
  if (seat_of_text_.size() <= descriptor) seat_of_text_.resize(descriptor + 1);
  const Seat described = catalogue_.SeatOf(descriptor);
  const auto [place, is_new] = seats_.try_emplace({described.key, described.member}, described);
  Seat& seat = place->second;
  if (is_new && !seat.folded) listed_.push_back(&seat);
  new_folded_ += is_new && seat.folded;
  return *(seat_of_text_[descriptor] = &seat);
}

uint32_t EndpointDecoder::ShapeOf(size_t row) {
  const CollectiveColumns& collective = rows_.collective;
  const uint32_t operation = Whole(collective.operation[row]), datatype = Whole(collective.datatype[row]),
                 reduction = Whole(collective.reduction[row]);
  auto& [texts, number] = recent_shapes_[(operation + 3 * datatype + 7 * reduction) % recent_shapes_.size()];
  if (texts[0] == operation && texts[1] == datatype && texts[2] == reduction) return number;
  texts = {operation, datatype, reduction};
  if (const auto known = shapes_.find(texts); known != shapes_.end()) return number = known->second;
  const Shape shape = catalogue_.ShapeOf(operation, datatype, reduction);
  if (shape_holds_all_.size() <= shape.number) shape_holds_all_.resize(shape.number + 1);
  shape_holds_all_[shape.number] = shape.holds_all;
  return number = shapes_[texts] = shape.number;
}

uint32_t EndpointDecoder::ThreadOf(size_t call) {
  const double id = rows_.call.thread[call];
  if (__builtin_expect(id != recent_thread_.first, false)) {
    const auto [known, is_new] = threads_.try_emplace(Whole(id));
    if (is_new) known->second = catalogue_.ThreadOf(id);
    recent_thread_ = {id, known->second};
  }
  return recent_thread_.second;
}

}  // namespace rhpc
