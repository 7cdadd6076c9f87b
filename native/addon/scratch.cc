// The merge's scratch files for Node.
#include <cstring>
#include <optional>

#include "addon/addon.h"
#include "merge/sorter.h"

namespace rhpc {
namespace {

class SpillWriterWrap : public Napi::ObjectWrap<SpillWriterWrap> {
 public:
  explicit SpillWriterWrap(const Napi::CallbackInfo& call) : ObjectWrap(call), record_bytes_(IntegerOf(call[2])) {
    Guarded(call.Env(), [&] { writer_.emplace(TextOf(call[0]), IntegerOf(call[1]), record_bytes_); });
  }

  static Napi::Function Define(Napi::Env env) {
    return DefineClass(
        env, "SpillWriter",
        {InstanceMethod<&SpillWriterWrap::Add>("add"), InstanceMethod<&SpillWriterWrap::Close>("close")});
  }

 private:
  void Add(const Napi::CallbackInfo& call) {
    Guarded(call.Env(), [&] {
      const size_t count = IntegerOf(call[2]);
      const uint8_t* records = ElementsOf<uint8_t>(call[0], count * record_bytes_);
      const uint32_t* partitions = ElementsOf<uint32_t>(call[1], count);
      for (size_t at = 0; at < count; at++) {
        if (partitions[at] >= writer_->partitions()) throw std::out_of_range("a record has no partition");
        std::memcpy(writer_->Add(partitions[at], record_bytes_), records + at * record_bytes_, record_bytes_);
      }
    });
  }

  Napi::Value Close(const Napi::CallbackInfo& call) {
    return Guarded(call.Env(), [&] { return DoublesOf(call.Env(), writer_->Close()); });
  }

  const size_t record_bytes_;
  std::optional<SpillWriter> writer_;
};

// One load on a thread of Node's pool. It keeps the sorter and the target alive meanwhile.
class Loading : public Napi::AsyncWorker {
 public:
  Loading(const Napi::CallbackInfo& call, std::shared_ptr<Sorter> sorter)
      : AsyncWorker(call.Env()),
        done_(call.Env()),
        sorter_(std::move(sorter)),
        partition_(IntegerOf(call[0])),
        count_(IntegerOf(call[1])),
        stride_(IntegerOf(call[3])),
        target_(Napi::Persistent(call[2].As<Napi::Object>())),
        out_(reinterpret_cast<char*>(ElementsOf<uint8_t>(call[2], count_ * stride_))) {}

  Napi::Promise promise() const { return done_.Promise(); }

 private:
  void Execute() override { sorter_->Load(partition_, count_, out_, stride_); }
  void OnOK() override { done_.Resolve(Env().Undefined()); }
  void OnError(const Napi::Error& error) override { done_.Reject(error.Value()); }

  Napi::Promise::Deferred done_;
  std::shared_ptr<Sorter> sorter_;
  size_t partition_, count_, stride_;
  Napi::ObjectReference target_;
  char* out_;
};

class SorterWrap : public Napi::ObjectWrap<SorterWrap> {
 public:
  explicit SorterWrap(const Napi::CallbackInfo& call)
      : ObjectWrap(call),
        sorter_(std::make_shared<Sorter>(MapOf(call[0], TextOf), IntegerOf(call[1]), IntegerOf(call[2]))) {}

  static Napi::Function Define(Napi::Env env) {
    return DefineClass(env, "Sorter", {InstanceMethod<&SorterWrap::Load>("load")});
  }

 private:
  Napi::Value Load(const Napi::CallbackInfo& call) {
    auto* loading = new Loading(call, sorter_);  // Node deletes it
    loading->Queue();
    return loading->promise();
  }

  std::shared_ptr<Sorter> sorter_;
};

Napi::Value BlocksOf(const Napi::CallbackInfo& call) {
  return Guarded(call.Env(), [&] {
    const std::vector<Block> blocks = ListBlocks(TextOf(call[0]), IntegerOf(call[1]));
    auto list = Napi::Float64Array::New(call.Env(), 2 * blocks.size());
    double* out = list.Data();
    for (const Block& block : blocks) {
      *out++ = block.offset;
      *out++ = block.bytes;
    }
    return list;
  });
}

}  // namespace

void ExportScratch(Napi::Object exports) {
  exports["blocksOf"] = Napi::Function::New<BlocksOf>(exports.Env());
  exports["SpillWriter"] = SpillWriterWrap::Define(exports.Env());
  exports["Sorter"] = SorterWrap::Define(exports.Env());
}

}  // namespace rhpc
