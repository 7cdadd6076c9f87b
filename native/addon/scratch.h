#pragma once
#include <optional>

#include "addon/addon.h"
#include "merge/spill.h"

namespace rhpc {

class SpillWriterWrap : public Napi::ObjectWrap<SpillWriterWrap> {
 public:
  explicit SpillWriterWrap(const Napi::CallbackInfo& call);
  static Napi::Function Define(Napi::Env env);
  SpillWriter& writer() { return *writer_; }

 private:
  void Add(const Napi::CallbackInfo& call);
  Napi::Value Close(const Napi::CallbackInfo& call);

  std::optional<SpillWriter> writer_;
};

}  // namespace rhpc
