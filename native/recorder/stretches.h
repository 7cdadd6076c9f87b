// Measures what the process does in each stretch of time, from all its events, whether or not the trace keeps them.
#pragma once
#include <vector>

#include "base/windows.h"
#include "format/frame.h"

namespace rhpc {

inline constexpr int64_t kLeastStretchNs = int64_t{1} << 24, kStretchesPerDoubling = 64;

class StretchMeter {
 public:
  explicit StretchMeter(int64_t origin_real_ns) : grid_(origin_real_ns, kLeastStretchNs, kStretchesPerDoubling) {}

  void Add(const Frame& events, int64_t now_ns);

  // Adds the rows up to now to `events`. `paused_ns` is that of the whole run so far.
  void Close(const Frame& state, int64_t now_ns, int64_t paused_ns, Frame& events);

 private:
  // The union of some calls' times, which come in order of their ends.
  struct Cover {
    int64_t StretchRow::*column;
    int64_t until_ns = 0;
  };

  void ExtendTo(int64_t now_ns);
  void AddCalls(const Frame& events);
  void AddCall(const CallRow& call, StretchRow& row);
  void AddOpenCalls(const Frame& state);
  void AddKernels(const Frame& events);
  void AddPauses(int64_t ns);
  Cover* CoverOf(int64_t api);
  void Spread(int64_t StretchRow::*column, int64_t from_ns, int64_t to_ns, int64_t ns);
  StretchRow* RowAt(int64_t ns);

  const WallGrid grid_;
  std::vector<StretchRow> open_;
  int64_t closed_until_ns_ = 0, paused_ns_ = 0, last_call_start_ns_ = INT64_MIN;
  Cover calls_{&StretchRow::in_calls}, gpu_calls_{&StretchRow::in_gpu_calls};
};

}  // namespace rhpc
