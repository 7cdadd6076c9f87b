// Gives the sampler's stacks their Python frames. It belongs to the sampler's thread.
#pragma once
#include <memory>

#include "python/reader.h"

namespace rhpc::python {

class SampleWeaver {
 public:
  // Python's frames are in no copy of the stack, so they must then be read soon after a sample was taken.
  bool IsReading() const { return work_ != nullptr; }

  // Takes the frames that the thread has now. False if it has none.
  bool Read(int thread);

  // Puts those into a native stack, which may be cut or empty. `is_late` if the thread has run on since that was taken.
  void AddFrames(bool is_late, Stack& stack);

 private:
  struct Work {
    explicit Work(const Interpreter& python) : reader(python) {}

    Reader reader;
    PythonStack frames;
    Stack scratch;
    uint64_t last_keys[256] = {};
  };

  void Start();

  const Interpreter* python_ = nullptr;
  bool has_started_ = false, has_frames_ = false, has_stayed_ = false;
  std::unique_ptr<Work> work_;
};

}  // namespace rhpc::python
