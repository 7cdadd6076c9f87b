#include "python/samples.h"

#include <algorithm>
#include <utility>

#include "process/settings.h"
#include "python/weave.h"
#include "records.h"

namespace rhpc::python {

void SampleWeaver::Start() {
  has_started_ = true;
  Describe(*python_);
  if (python_->layout) work_ = std::make_unique<Work>(*python_);
}

bool SampleWeaver::Read(int thread) {
  if (!has_started_ && (python_ = FindInterpreter()) && python_->HasStarted()) Start();
  if (!work_) return false;
  has_frames_ = work_->reader.Read(thread, BootNs(), work_->frames);
  const uint64_t key = has_frames_ ? work_->frames.key : 0;
  has_stayed_ =
      std::exchange(work_->last_keys[static_cast<unsigned>(thread) % std::size(work_->last_keys)], key) == key;
  return has_frames_;
}

void SampleWeaver::AddFrames(bool is_late, Stack& stack) {
  if (!python_) return;
  const auto is_loop = [&](const StackFrame& frame) { return frame.entry == python_->evaluation_loop; };
  // Nothing else shows that an app has started a Python of unknown version.
  if (!has_started_ && std::any_of(stack.frames, stack.frames + stack.size, is_loop)) Start();
  if (!has_frames_) return;
  const auto is_machinery = [&](const StackFrame& frame) { return python_->IsMachinery(frame); };
  const bool is_whole = stack.size > 0 && !(stack.flags & SampleFlag::kCut);
  if (is_whole && std::none_of(stack.frames, stack.frames + stack.size, is_machinery)) return;
  Weave(*python_, work_->frames, !is_late || has_stayed_, work_->scratch, stack);
}

}  // namespace rhpc::python
