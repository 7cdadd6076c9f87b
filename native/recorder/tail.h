// What is kept of a span without detail: its latest events, the last collective of each communicator, totals of all the
// rest, and its history. An event is a row or in a total, never both.
#pragma once
#include "recorder/history.h"
#include "recorder/totals.h"

namespace rhpc {

class Tail {
 public:
  Tail(bool keeps_events, int64_t origin_real_ns)
      : keeps_events_(keeps_events), origin_real_ns_(origin_real_ns), history_(origin_real_ns) {}

  void Absorb(const Frame& frame);
  void CopyTo(Frame& frame) const;

  // Makes it about half as large, until it is cleared. False if it is as small as it gets.
  bool Shrink();
  void Clear();

  bool empty() const { return empty_; }
  uint64_t unsummed_rows() const { return totals_.unsummed_rows(); }

 private:
  const bool keeps_events_;
  const int64_t origin_real_ns_;
  bool empty_ = true;
  int halvings_ = 0;
  Frame latest_, next_;
  Totals totals_;
  History history_;
};

}  // namespace rhpc
