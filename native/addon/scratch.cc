// The merge's scratch files for Node.
#include <sys/syscall.h>
#include <unistd.h>

#include <optional>

#include "addon/addon.h"
#include "merge/record_file.h"

namespace rhpc {
namespace {

class RecordWriterWrap : public Napi::ObjectWrap<RecordWriterWrap> {
 public:
  explicit RecordWriterWrap(const Napi::CallbackInfo& call) : ObjectWrap(call) {
    Guarded(call.Env(),
            [&] { writer_.emplace(TextOf(call[0]), IntegerOf(call[1]), IntegerOf(call[2]), IntegerOf(call[3])); });
  }

  static Napi::Function Define(Napi::Env env) {
    using Self = RecordWriterWrap;
    return DefineClass(env, "RecordWriter", {InstanceMethod<&Self::Add>("add"), InstanceMethod<&Self::Close>("close")});
  }

 private:
  void Add(const Napi::CallbackInfo& call) {
    Guarded(call.Env(), [&] {
      RecordWriter& writer = writer_.value();
      const size_t count = IntegerOf(call[2]);
      writer.Add(ElementsOf<double>(call[0], count * writer.fields()), ElementsOf<int32_t>(call[1], count), count);
    });
  }

  // Its buffers go at once, since the garbage collector does not know their size.
  Napi::Value Close(const Napi::CallbackInfo& call) {
    return Guarded(call.Env(), [&] {
      const std::vector<size_t> counts = writer_.value().Close();
      writer_.reset();
      return DoublesOf(call.Env(), counts);
    });
  }

  std::optional<RecordWriter> writer_;
};

void ReadRecords(const Napi::CallbackInfo& call) {
  Guarded(call.Env(), [&] {
    const size_t count = IntegerOf(call[2]), fields = IntegerOf(call[3]);
    const auto load = call[5].ToBoolean() ? &RecordReader::LoadSorted : &RecordReader::Load;
    (ThreadsReader().*load)(MapOf(call[0], TextOf), IntegerOf(call[1]), count, fields,
                            ElementsOf<double>(call[4], count * fields));
  });
}

Napi::Value MemoryFile(const Napi::CallbackInfo& call) {
  return Guarded(call.Env(), [&] {
    constexpr unsigned kCloseOnExec = 1;
    const int descriptor = syscall(SYS_memfd_create, "rocprof-hpc", kCloseOnExec);
    if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "making a file in memory");
    return Napi::Number::New(call.Env(), descriptor);
  });
}

}  // namespace

void ExportScratch(Napi::Object exports) {
  exports["RecordWriter"] = RecordWriterWrap::Define(exports.Env());
  exports["readRecords"] = Napi::Function::New<ReadRecords>(exports.Env());
  exports["memoryFile"] = Napi::Function::New<MemoryFile>(exports.Env());
}

}  // namespace rhpc
