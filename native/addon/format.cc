// The trace format for Node.
#include <unistd.h>

#include <cerrno>
#include <deque>
#include <unordered_map>

#include "addon/addon.h"
#include "format/encoder.h"

namespace rhpc {
namespace {

std::string_view BytesOf(Napi::Value value) {
  const auto bytes = value.As<Napi::Uint8Array>();
  return {reinterpret_cast<const char*>(bytes.Data()), bytes.ByteLength()};
}

Napi::Value Index(const Napi::CallbackInfo& call) {
  const int descriptor = IntegerOf(call[0]);
  const int64_t base = IntegerOf(call[1]);
  const auto read = [&](uint64_t offset, void* out, size_t bytes) -> size_t {
    const ssize_t got = pread(descriptor, out, bytes, base + offset);
    if (got < 0) throw std::system_error(errno, std::generic_category());
    return got;
  };
  return Guarded(call.Env(), [&] {
    const TraceIndex index = IndexTrace(read, IntegerOf(call[2]));
    constexpr size_t kFields = 8;
    auto frames = Napi::Float64Array::New(call.Env(), kFields * index.frames.size());
    double* out = frames.Data();
    for (const auto& [envelope, body_offset] : index.frames) {
      *out++ = envelope.version;
      *out++ = envelope.kind;
      *out++ = envelope.index;
      *out++ = base + body_offset;
      *out++ = envelope.body_bytes;
      *out++ = envelope.rows;
      *out++ = envelope.first_ns;
      *out++ = envelope.last_ns;
    }
    auto result = Napi::Object::New(call.Env());
    result["frames"] = frames;
    result["damagedBytes"] = static_cast<double>(index.damaged_bytes);
    return result;
  });
}

class Decoder : public Napi::ObjectWrap<Decoder> {
 public:
  using ObjectWrap::ObjectWrap;

  static Napi::Function Define(Napi::Env env) {
    return DefineClass(env, "Decoder",
                       {InstanceMethod<&Decoder::Info>("info"), InstanceMethod<&Decoder::Open>("open"),
                        InstanceMethod<&Decoder::Fill>("fill"), InstanceMethod<&Decoder::ForgetTexts>("forgetTexts")});
  }

 private:
  Napi::Value Info(const Napi::CallbackInfo& call) {
    return Guarded(call.Env(), [&] {
      const std::string_view json = decoder_.DecodeInfo(BytesOf(call[0]));
      return Napi::String::New(call.Env(), json.data(), json.size());
    });
  }

  Napi::Value Open(const Napi::CallbackInfo& call) {
    return Guarded(call.Env(), [&] {
      decoder_.OpenTables(BytesOf(call[0]));
      auto pool = call[1].As<Napi::Array>();
      std::vector<uint32_t> figures;
      for (uint32_t table = 0; table < kTableCount; table++) figures.push_back(decoder_.rows(table));
      uint32_t next_id = IntegerOf(call[2]);
      ids_.assign(1, 0);
      for (size_t local = 1; local < decoder_.texts().size(); local++) {
        const std::string_view text = decoder_.texts()[local];
        auto known = known_.find(text);
        if (known == known_.end()) {
          const uint32_t place = kept_.size();
          known = known_.emplace(kept_.emplace_back(text), Known{place, 0, 0}).first;
          pool[place] = Napi::String::New(call.Env(), text.data(), text.size());
          kept_bytes_ += text.size();
        }
        if (known->second.list != list_) {
          known->second = {known->second.place, next_id++, list_};
          figures.push_back(known->second.place);
        }
        ids_.push_back(known->second.id);
      }
      auto result = Napi::Uint32Array::New(call.Env(), figures.size());
      std::copy(figures.begin(), figures.end(), result.Data());
      return result;
    });
  }

  Napi::Value Fill(const Napi::CallbackInfo& call) {
    return Guarded(call.Env(), [&] {
      const size_t table = IntegerOf(call[0]), at = IntegerOf(call[2]), stride = IntegerOf(call[3]);
      if (table >= kTableCount || stride < decoder_.rows(table)) throw std::out_of_range("the table does not fit");
      double* out = ElementsOf<double>(call[1], at + stride * kTables[table].column_count) + at;
      return Napi::Number::New(call.Env(),
                               decoder_.DecodeTable(table, ids_.data(), call[4].As<Napi::Number>(), out, stride));
    });
  }

  Napi::Value ForgetTexts(const Napi::CallbackInfo& call) {
    list_++;
    const bool is_full = kept_.size() > kMostPooled || kept_bytes_ > kMostPooledBytes;
    if (is_full) {
      known_.clear();
      kept_.clear();
      kept_bytes_ = 0;
    }
    return Napi::Boolean::New(call.Env(), is_full);
  }

  static constexpr size_t kMostPooled = 2048, kMostPooledBytes = 1 << 20;
  struct Known {
    uint32_t place, id;  // in the pool, and in the caller's list of texts
    uint64_t list;       // the last one that has it
  };

  FrameDecoder decoder_;
  std::deque<std::string> kept_;
  size_t kept_bytes_ = 0;
  uint64_t list_ = 1;
  std::unordered_map<std::string_view, Known> known_;
  std::vector<double> ids_;  // the frame's text ids, as indexes into the caller's list
};

class Encoder : public Napi::ObjectWrap<Encoder> {
 public:
  using ObjectWrap::ObjectWrap;

  static Napi::Function Define(Napi::Env env) {
    return DefineClass(env, "Encoder",
                       {InstanceMethod<&Encoder::Info>("info"), InstanceMethod<&Encoder::Tables>("tables")});
  }

 private:
  Napi::Value Info(const Napi::CallbackInfo& call) {
    return Guarded(call.Env(), [&] {
      std::string out;
      encoder_.EncodeInfo(call[0].As<Napi::String>().Utf8Value(), IntegerOf(call[1]), IntegerOf(call[2]), out);
      return Napi::Buffer<char>::Copy(call.Env(), out.data(), out.size());
    });
  }

  Napi::Value Tables(const Napi::CallbackInfo& call) {
    return Guarded(call.Env(), [&] {
      frame_.Clear();
      const auto texts = call[0].As<Napi::Array>();
      std::vector<uint32_t> ids;
      for (uint32_t i = 0; i < texts.Length(); i++) {
        ids.push_back(frame_.Intern(texts.Get(i).As<Napi::String>().Utf8Value()));
      }
      for (uint32_t table = 0; table < kTableCount; table++) {
        AddRows(table, call[1].As<Napi::Array>().Get(table).As<Napi::Float64Array>(), ids);
      }
      std::string out;
      encoder_.EncodeTables(frame_, static_cast<FrameKind::Value>(IntegerOf(call[2])), IntegerOf(call[3]),
                            IntegerOf(call[4]), out);
      return Napi::Buffer<char>::Copy(call.Env(), out.data(), out.size());
    });
  }

  void AddRows(size_t table, Napi::Float64Array rows, const std::vector<uint32_t>& ids) {
    const auto [columns, count] = kTables[table];
    std::vector<int64_t> row(count);
    const double* values = rows.Data();
    for (size_t at = 0, end = rows.ElementLength(); at + count <= end; at += count) {
      for (size_t i = 0; i < count; i++) {
        const double value = values[at + i];
        if (columns[i].type == ColumnType::kReal) {
          std::memcpy(&row[i], &value, sizeof value);
        } else if (!(value >= -0x1p63 && value < 0x1p63)) {
          throw std::range_error("an integer column was given " + std::to_string(value));
        } else {
          row[i] =
              columns[i].type == ColumnType::kText ? ids.at(static_cast<int64_t>(value)) : static_cast<int64_t>(value);
        }
      }
      frame_.AddValues(table, row.data(), count);
    }
  }

  Frame frame_;
  FrameEncoder encoder_;
};

}  // namespace

void ExportFormat(Napi::Object exports) {
  exports["index"] = Napi::Function::New<Index>(exports.Env());
  exports["Decoder"] = Decoder::Define(exports.Env());
  exports["Encoder"] = Encoder::Define(exports.Env());
}

}  // namespace rhpc
