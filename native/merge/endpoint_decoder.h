// Turns one process's `message` and `collective` rows into endpoints: a post joined to its completion, or to its
// kernel.
#pragma once
#include <map>

#include "merge/endpoint_file.h"
#include "merge/kernel_links.h"

namespace rhpc {

// What a collective is, apart from its size and root.
struct Shape {
  uint32_t number = 0;
  bool holds_all = false;  // nobody leaves it before everybody has come
};

// The task's catalogue, which says what the texts of the batch at hand mean. It is asked once for each,
// until `ForgetDescriptors`.
class Catalogue {
 public:
  virtual ~Catalogue() = default;
  virtual Seat SeatOf(uint32_t descriptor) = 0;
  virtual Shape ShapeOf(uint32_t operation, uint32_t datatype, uint32_t reduction) = 0;
  virtual uint32_t ThreadOf(double id) = 0;
};

class EndpointDecoder {
 public:
  EndpointDecoder(EndpointWriter& writer, Catalogue& catalogue, bool traces_kernels);

  void Add(const Rows& rows);
  void AddKernels(const KernelColumns& kernels) { links_.AddKernels(kernels); }
  // For a communicator that may have no row.
  void AddSeat(uint32_t descriptor) { SeatOf(descriptor); }
  void ForgetDescriptors();
  // The collectives that the process was still inside when last heard of. It comes after all events.
  void AddOpen(const Rows& state);
  void Finish(bool cut_off);

  // Of those that are folded, only so many that were used last.
  std::vector<const Seat*> Seats(size_t most_folded) const;
  size_t orphan_kernels() const { return links_.orphans(); }
  const std::optional<Endpoint>& first_unended() const { return links_.first_unended(); }

 private:
  using ShapeTexts = std::array<uint32_t, 3>;
  struct Channel {
    uint32_t hash = 0;
    double posted_ns = -kNever;
  };

  void AddMessage(size_t row);
  void AddCollective(size_t row);
  void Begin(Draft& draft, size_t call, Seat& seat, uint32_t flags);
  void PostCollective(Draft& draft, size_t row, Seat& seat);
  void Complete(Draft& draft, size_t call);
  bool IsAmongOthers(size_t row);
  void JoinProbe(Draft& draft);
  void Decide(Draft& draft, uint32_t flags, uint32_t sequence);
  void AddRccl(Draft& draft, size_t call, double link, double stream);
  void EmitRccl(Draft& draft);
  void Emit(Draft& draft);
  void Spill(Draft& draft);
  void NoteCompleted(const Draft& draft);
  double LastInStep(const Draft& draft, double ready_ns);
  double LastOnChannel(const Draft& draft, int32_t peer);
  void DropIdleSeats();
  Seat& SeatOf(uint32_t descriptor);
  Seat& NewSeat(uint32_t descriptor);
  uint32_t ShapeOf(size_t row);
  uint32_t ThreadOf(size_t call);

  EndpointWriter& writer_;
  Catalogue& catalogue_;
  const bool traces_kernels_;
  Rows rows_{};
  OpenRequests requests_;
  KernelLinks links_;
  Draft single_, probed_;
  size_t unmatchable_ = 0;

  std::map<std::pair<uint64_t, int32_t>, Seat> seats_;  // by key and member
  std::vector<const Seat*> listed_;
  size_t new_folded_ = 0;
  uint64_t uses_at_last_drop_ = 0;
  std::vector<Seat*> seat_of_text_;
  uint64_t uses_ = 0;
  std::map<ShapeTexts, uint32_t> shapes_;
  std::array<std::pair<ShapeTexts, uint32_t>, 16> recent_shapes_;
  std::vector<uint8_t> shape_holds_all_;
  std::unordered_map<int64_t, uint32_t> threads_;
  std::pair<double, uint32_t> recent_thread_{NAN, 0};

  std::array<Channel, 512> channels_;
  double job_in_step_ns_ = -kNever;
  // Of the last call that completed anything, and of the last such call on another thread.
  double last_thread_ = -1, last_start_ns_ = -kNever, other_thread_ns_ = -kNever;
  double checked_call_ = -1;
  bool has_several_peers_ = false;
};

}  // namespace rhpc
