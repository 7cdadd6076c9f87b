// The stack of one of the recorder's threads. The C library takes a copy of all the app's thread-local data out of each
// stack, and Fortran's threadprivate arrays make that megabytes. `ulimit -s` has no say in its size.
#pragma once
#include <cstddef>

namespace rhpc {

class ThreadStack {
 public:
  // It is never unmapped. Throws std::exception if it cannot be had, or only at the app's expense.
  explicit ThreadStack(size_t usable_bytes);

  char* bottom() const { return bottom_; }
  size_t bytes() const { return bytes_; }

  static bool HoldsMuchData();

  // On the thread itself: gives back the pages of thread-local data that hold only zeros.
  void ReleaseUnusedData() const;

 private:
  size_t bytes_;
  char* bottom_;
};

}  // namespace rhpc
