// The columns of a batch (aggregator/model/batch.ts) from which endpoints are decoded.
#pragma once
#include <cstddef>
#include <cstdint>

namespace rhpc {

// A column's value as the integer that the trace held.
inline int64_t Whole(double value) { return static_cast<int64_t>(value); }

struct CallColumns {
  size_t length;
  const double *start, *end, *thread;
  // When the wait began that ends in this call, and its endpoints' further flags, if any.
  const double* waits_from;
  const int32_t* more_flags;
  const int32_t* activity;
  const double* place_of_activity;

  // Its number in the task's catalogue.
  uint32_t place(size_t row) const { return Whole(place_of_activity[activity[row]]); }
};

struct MessageColumns {
  size_t length;
  const double *call, *communicator, *flags, *peer, *tag, *sequence, *request, *bytes, *link;
};

struct CollectiveColumns {
  size_t length;
  const double *call, *communicator, *flags, *operation, *sequence, *request, *root, *count, *datatype, *reduction,
      *bytes, *link, *stream;
};

struct KernelColumns {
  size_t length;
  const double *start, *end, *stream, *dispatch, *link;
};

struct Rows {
  CallColumns call;
  MessageColumns message;
  CollectiveColumns collective;
};

}  // namespace rhpc
