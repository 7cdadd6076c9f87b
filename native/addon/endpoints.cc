// Endpoints for Node: from batches into scratch files, and back as matched columns.
#include <optional>

#include "addon/addon.h"
#include "merge/endpoint_decoder.h"
#include "merge/join.h"

namespace rhpc {
namespace {

// A table of a batch.
struct Table {
  explicit Table(Napi::Value value) : object(value.As<Napi::Object>()), length(IntegerOf(object.Get("length"))) {}
  const double* operator[](const char* column) const { return ElementsOf<double>(object.Get(column), length); }
  Napi::Object object;
  size_t length;
};

Rows RowsOf(Napi::Object batch, Napi::Object places) {
  const Table call(batch.Get("call")), message(batch.Get("message")), collective(batch.Get("collective"));
  Rows rows{};
  rows.call = {call.length,
               call["start"],
               call["end"],
               call["thread"],
               call["start"],
               nullptr,
               ElementsOf<int32_t>(places.Get("activityOfCall"), call.length),
               ElementsOf<double>(places.Get("placeOfActivity"), 0)};
  if (const Napi::Value polled = places.Get("polled"); polled.IsObject()) {
    rows.call.waits_from = ElementsOf<double>(polled.ToObject().Get("fromNs"), call.length);
    rows.call.more_flags = ElementsOf<int32_t>(polled.ToObject().Get("flags"), call.length);
  }
  if (message.length > 0) {
    rows.message = {message.length, message["call"],     message["communicator"], message["flags"], message["peer"],
                    message["tag"], message["sequence"], message["request"],      message["bytes"], message["link"]};
  }
  if (collective.length > 0) {
    rows.collective = {collective.length,       collective["call"],     collective["communicator"], collective["flags"],
                       collective["operation"], collective["sequence"], collective["request"],      collective["root"],
                       collective["count"],     collective["datatype"], collective["reduction"],    collective["bytes"],
                       collective["link"],      collective["stream"]};
  }
  return rows;
}

class CatalogueInNode : public Catalogue {
 public:
  explicit CatalogueInNode(Napi::Value object) : object_(Napi::Persistent(object.As<Napi::Object>())) {}

  Seat SeatOf(uint32_t descriptor) override {
    const auto found = Ask("seat", descriptor).As<Napi::Object>();
    Seat seat;
    seat.key = IntegerOf(found.Get("key"));
    seat.communicator = IntegerOf(found.Get("communicator"));
    seat.member = IntegerOf(found.Get("member"));
    seat.size = IntegerOf(found.Get("size"));
    seat.near_from = IntegerOf(found.Get("nearFrom"));
    seat.near_to = IntegerOf(found.Get("nearTo"));
    seat.is_rccl = found.Get("isRccl").ToBoolean();
    seat.matchable = found.Get("matchable").ToBoolean();
    seat.holds_the_job = found.Get("holdsTheJob").ToBoolean();
    seat.folded = found.Get("folded").ToBoolean();
    return seat;
  }

  Shape ShapeOf(uint32_t operation, uint32_t datatype, uint32_t reduction) override {
    const auto found = Ask("shape", operation, datatype, reduction).As<Napi::Object>();
    return {static_cast<uint32_t>(IntegerOf(found.Get("number"))), found.Get("holdsAll").ToBoolean()};
  }

  uint32_t ThreadOf(double id) override { return IntegerOf(Ask("thread", id)); }

 private:
  template <typename... Numbers>
  Napi::Value Ask(const char* method, Numbers... numbers) {
    const Napi::Function function = object_.Get(method).As<Napi::Function>();
    return function.Call(object_.Value(), {Napi::Number::New(object_.Env(), numbers)...});
  }

  Napi::ObjectReference object_;
};

class EndpointWriterWrap : public Napi::ObjectWrap<EndpointWriterWrap> {
 public:
  explicit EndpointWriterWrap(const Napi::CallbackInfo& call) : ObjectWrap(call) {
    Guarded(call.Env(), [&] { writer_.emplace(MapOf(call[0], TextOf), IntegerOf(call[1])); });
  }

  static Napi::Function Define(Napi::Env env) {
    return DefineClass(env, "EndpointWriter", {InstanceMethod<&EndpointWriterWrap::Close>("close")});
  }

  EndpointWriter& writer() { return writer_.value(); }

 private:
  // Its buffers go at once, since the garbage collector does not know their size.
  void Close(const Napi::CallbackInfo& call) {
    Guarded(call.Env(), [&] { writer().Close(); });
    writer_.reset();
  }

  std::optional<EndpointWriter> writer_;
};

class EndpointDecoderWrap : public Napi::ObjectWrap<EndpointDecoderWrap> {
 public:
  explicit EndpointDecoderWrap(const Napi::CallbackInfo& call)
      : ObjectWrap(call), work_(std::make_unique<Work>(call)) {}

  static Napi::Function Define(Napi::Env env) {
    using Self = EndpointDecoderWrap;
    return DefineClass(
        env, "EndpointDecoder",
        {InstanceMethod<&Self::Add>("add"), InstanceMethod<&Self::AddKernels>("addKernels"),
         InstanceMethod<&Self::AddSeat>("addSeat"), InstanceMethod<&Self::AddOpen>("addOpen"),
         InstanceMethod<&Self::ForgetDescriptors>("forgetDescriptors"), InstanceMethod<&Self::Finish>("finish")});
  }

 private:
  // Let go of at the finish, since the garbage collector does not know its size.
  struct Work {
    explicit Work(const Napi::CallbackInfo& call)
        : writer(Napi::Persistent(call[0].As<Napi::Object>())),
          catalogue(call[1]),
          decoder(EndpointWriterWrap::Unwrap(writer.Value())->writer(), catalogue, call[2].ToBoolean()) {}
    Napi::ObjectReference writer;
    CatalogueInNode catalogue;
    EndpointDecoder decoder;
  };

  EndpointDecoder& decoder() {
    if (!work_) throw std::logic_error("the process's endpoints are finished");
    return work_->decoder;
  }

  void Add(const Napi::CallbackInfo& call) {
    Guarded(call.Env(), [&] { decoder().Add(RowsOf(call[0].ToObject(), call[1].ToObject())); });
  }

  void AddKernels(const Napi::CallbackInfo& call) {
    Guarded(call.Env(), [&] {
      const Table kernel(call[0]);
      decoder().AddKernels(
          {kernel.length, kernel["start"], kernel["end"], kernel["stream"], kernel["dispatch"], kernel["link"]});
    });
  }

  void AddSeat(const Napi::CallbackInfo& call) {
    Guarded(call.Env(), [&] { decoder().AddSeat(IntegerOf(call[0])); });
  }

  void ForgetDescriptors(const Napi::CallbackInfo& call) {
    Guarded(call.Env(), [&] { decoder().ForgetDescriptors(); });
  }

  void AddOpen(const Napi::CallbackInfo& call) {
    Guarded(call.Env(), [&] { decoder().AddOpen(RowsOf(call[0].ToObject(), call[1].ToObject())); });
  }

  Napi::Value Finish(const Napi::CallbackInfo& call) {
    return Guarded(call.Env(), [&] {
      decoder().Finish(call[0].ToBoolean());
      const auto& unended = decoder().first_unended();
      std::vector<int64_t> figures = {static_cast<int64_t>(decoder().orphan_kernels()),
                                      unended ? int64_t{unended->place} : -1, unended ? Whole(unended->called_ns) : 0};
      for (const Seat* seat : decoder().Seats(IntegerOf(call[1]))) {
        figures.insert(figures.end(), {static_cast<int64_t>(seat->key), seat->member, seat->posted, seat->first_posted,
                                       seat->completed, seat->first_open});
      }
      work_.reset();
      return DoublesOf(call.Env(), figures);
    });
  }

  std::unique_ptr<Work> work_;
};

Clock ClockOf(Napi::Value value) {
  const auto clock = value.As<Napi::Object>();
  return {VectorOf<double>(clock.Get("knotsNs")), VectorOf<double>(clock.Get("correctionsNs"))};
}

Renumbering RenumberingOf(Napi::Value value) {
  const auto tables = value.As<Napi::Object>();
  return {VectorOf<Renumbering::Thread>(tables.Get("threads")), VectorOf<int32_t>(tables.Get("communicators")),
          VectorOf<int32_t>(tables.Get("places")), VectorOf<int32_t>(tables.Get("shapes"))};
}

EndpointColumns ColumnsOf(Napi::Value value, size_t capacity) {
  EndpointColumns columns;
  columns.ForEach([&](const char* name, auto& column) {
    column = ElementsOf<std::remove_reference_t<decltype(*column)>>(value.As<Napi::Object>().Get(name), capacity);
  });
  return columns;
}

class JoinWrap : public Napi::ObjectWrap<JoinWrap> {
 public:
  using ObjectWrap::ObjectWrap;

  static Napi::Function Define(Napi::Env env) {
    return DefineClass(env, "Join",
                       {InstanceMethod<&JoinWrap::Open>("open"), InstanceMethod<&JoinWrap::Load>("load"),
                        InstanceMethod<&JoinWrap::NextMessages>("nextMessages"),
                        InstanceMethod<&JoinWrap::NextCollectives>("nextCollectives")});
  }

 private:
  void Open(const Napi::CallbackInfo& call) {
    Guarded(call.Env(), [&] {
      std::unordered_map<int64_t, int32_t> unfolded;
      int32_t number = 0;
      for (const double key : VectorOf<double>(call[2])) unfolded[key] = number++;
      join_.Open(MapOf(call[0], RenumberingOf), MapOf(call[1], ClockOf), std::move(unfolded));
    });
  }

  Napi::Value Load(const Napi::CallbackInfo& call) {
    return Guarded(call.Env(), [&] {
      return Napi::Number::New(call.Env(), join_.Load(MapOf(call[0], TextOf), IntegerOf(call[1]), call[2].ToBoolean()));
    });
  }

  Napi::Value NextMessages(const Napi::CallbackInfo& call) {
    return Guarded(call.Env(), [&] {
      const size_t capacity = IntegerOf(call[1]);
      return Napi::Number::New(call.Env(), join_.NextMessages(ColumnsOf(call[0], capacity), capacity));
    });
  }

  Napi::Value NextCollectives(const Napi::CallbackInfo& call) {
    return Guarded(call.Env(), [&] {
      const size_t capacity = IntegerOf(call[1]);
      int32_t* ends = ElementsOf<int32_t>(call[2], capacity);
      return Napi::Number::New(call.Env(), join_.NextCollectives(ColumnsOf(call[0], capacity), capacity, ends));
    });
  }

  Join join_;
};

void Align(const Napi::CallbackInfo& call) {
  Guarded(call.Env(), [&] {
    auto times = call[1].As<Napi::Float64Array>();
    ClockOf(call[0]).AlignAll(times.Data(), times.ElementLength());
  });
}

}  // namespace

void ExportEndpoints(Napi::Object exports) {
  exports["EndpointDecoder"] = EndpointDecoderWrap::Define(exports.Env());
  exports["EndpointWriter"] = EndpointWriterWrap::Define(exports.Env());
  exports["Join"] = JoinWrap::Define(exports.Env());
  exports["align"] = Napi::Function::New<Align>(exports.Env());
}

}  // namespace rhpc
