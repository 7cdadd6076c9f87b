#include "backend/host.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "backend/names.h"
#include "base/fork_safe_mutex.h"
#include "base/per_thread.h"
#include "gpu_calls.h"
#include "process/text.h"
#include "rccl/call.h"
#include "recorder/own_threads.h"
#include "recorder/recorder.h"
#include "recorder/unseen.h"
#include "roctx/markers.h"
#include "sampling/call_paths.h"

namespace rhpc {
namespace {

// Kernels of RCCL in a process that has made no call to it show that the calls pass us by.
void CheckForUnseenRccl(std::string_view row) {
  static bool told = false;
  if (told || rccl::IsAnyLinkDrawn()) return;
  const Text* kept;
  std::memcpy(&kept, row.data() + offsetof(KernelRow, name), sizeof kept);
  const std::string_view name = kept ? kept->value() : std::string_view();
  told = StartsWith(name, "ncclDevKernel") || StartsWith(name, "ncclKernel") || StartsWith(name, "rcclGenericKernel");
  if (told) rccl::NoteCallsUnseen();
}

// A back end's row, which follows as the event's extra. A start of 0 lies in no pause.
struct RowEvent {
  Ticks start, end;
  size_t table;

  void Record(Sink& sink, std::string_view extra) const {
    if (table == KernelRow::kTable) CheckForUnseenRccl(extra);
    const TableSchema& schema = kTables[table];
    std::array<int64_t, KernelRow::kColumns> values;  // the widest table
    std::memcpy(values.data(), extra.data(), std::min(extra.size(), sizeof values));
    for (size_t i = 0; i < schema.column_count; i++) {
      if (IsTime(schema.columns[i].type)) values[i] = sink.FromBootNs(values[i]);
      if (schema.columns[i].type == ColumnType::kText) values[i] = Intern(sink.frame(), values[i]);
    }
    sink.frame().AddValues(table, values.data(), schema.column_count);
  }
};

void PostRow(size_t table, const void* row) {
  if (ThreadLog* log = ThreadLog::Current()) {
    log->Post(RowEvent{0, Now(), table}, {static_cast<const char*>(row), kTables[table].column_count * 8});
  }
}

// What Host::set_unended was last given, for the state frames. A forked child has its parent's.
struct Unended {
  std::vector<KernelRow> rows;
  pid_t process = 0;
} unended;

void DescribeUnended(Sink& sink) {
  std::vector<KernelRow> rows;
  IfLockComesFree<Unended>([&] {
    if (unended.process == getpid()) rows = unended.rows;
  });
  for (const KernelRow& row : rows) {
    RowEvent{0, 0, KernelRow::kTable}.Record(sink, {reinterpret_cast<const char*>(&row), sizeof row});
  }
}

void SetUnended(const KernelRow* rows, size_t count) {
  Guarded([&] {
    [[maybe_unused]] static const bool hooked = (AddStateHook(DescribeUnended), true);
    Unended given{{rows, rows + count}, getpid()};
    const std::lock_guard lock(ForkSafeMutex<Unended>());
    std::swap(unended, given);
  });
}

struct RuntimeEvent {
  Ticks start, end;
  KeptText name;
  int64_t correlation;
  int64_t api;
  const void* site;

  void Record(Sink& sink, std::string_view) const { Describe(sink); }
  void Describe(Sink& sink) const {
    CallRow row;
    row.start = sink.FromTicks(start);
    row.end = sink.FromTicks(end);
    row.thread = sink.thread();
    row.api = api;
    row.name = Intern(sink.frame(), name);
    row.correlation = correlation;
    row.site = site ? sink.Site(site) : 0;
    sink.frame().Add(row);
  }
};

bool BlocksOnGpu(std::string_view name) {
  const auto has = [name](const char* word) { return name.find(word) != name.npos; };
  const auto has_any = [&](const auto& words) { return std::any_of(std::begin(words), std::end(words), has); };
  return has_any(kBlockingWords) || (has_any(kBlockingWordsUnlessAsync) && !has("Async"));
}

// One thread's runtime calls in progress. Those nested deeper than any runtime goes are only counted.
class RuntimeCalls {
 public:
  void Begin(Api::Value api, KeptText name, int64_t correlation) {
    if (depth_++ >= kMaxDepth) return;
    Call& call = calls_[depth_ - 1];
    call.log = ThreadLog::Current();
    if (!call.log) return;
    const void* site = api == Api::kHipRuntime && Blocks(name) ? SiteOfReportedCall() : nullptr;
    call.event = {Now(), 0, name, correlation, api, site};
    call.mark = call.log->Open(call.event);
  }

  void End() {
    if (!depth_ || --depth_ >= kMaxDepth) return;
    Call& call = calls_[depth_];
    if (!call.log) return;
    call.event.end = Now();
    call.log->Close(call.mark);
    call.log->Post(call.event);
  }

 private:
  static constexpr size_t kMaxDepth = 32;

  struct Call {
    ThreadLog* log;
    RuntimeEvent event;
    ThreadLog::Mark mark;
  };

  struct Judged {
    KeptText name;
    bool blocks;
  };

  bool Blocks(KeptText name) {
    Judged& judged = judged_[static_cast<uint64_t>(name) / sizeof(Text) % judged_.size()];
    if (judged.name != name) judged = {name, name && BlocksOnGpu(reinterpret_cast<const Text*>(name)->value())};
    return judged.blocks;
  }

  std::array<Judged, 31> judged_{};
  std::array<Call, kMaxDepth> calls_;
  size_t depth_ = 0;
};

bool StartThread(void (*run)(void*), void* data) try {
  StartOwnThread(Posts::kEvents, Runs::kGpuRuntime, [=] { run(data); });
  return true;
} catch (const std::exception&) {
  return false;
}

constexpr Host MakeHost() {
  Host host{};
  host.recording = [] { return ThreadLog::Current() != nullptr; };
  host.chosen = [] { return IsAwaitingRank() || CurrentIdentity().IsChosen(); };
  host.rank = Rank;
  host.size = Size;
  host.setting = [](const char* variable) { return Setting(variable).empty() ? "" : Setting(variable).data(); };
  host.is_on = [](const char* variable) { return IsOn(variable); };
  host.set_info = [](const char* key, const char* json) { SetInfo(key, json); };
  host.notice = [](const char* topic, const char* message) { Notice(topic, message); };
  host.unseen_gpu = [](const char* text) { NoteUnseen(Unseen::kGpu, text); };
  host.unseen_rccl = [](const char* text) { NoteUnseen(Unseen::kRccl, text); };
  host.look_up = [](void* library, const char* name) { return NextLookUp()(library, name); };
  host.read_cautiously = rccl::ReadCautiously;
  host.set_paused = SetPaused;
  host.is_paused = IsPaused;
  host.add_pause_hook = AddPauseHook;
  host.add_flush_hook = AddFlushHook;
  host.flush = Flush;
  host.origin_boot_ns = []() -> int64_t { return OriginBootNs(); };
  host.start_thread = StartThread;
  host.keep_text = [](const char* text, size_t length) { return KeepText({text, length}); };
  host.stream_id = StreamId;
  host.link = rccl::CurrentLink;
  host.range = roctx::InnermostRange;
  host.post_row = PostRow;
  host.set_unended = SetUnended;
  host.begin_call = [](Api::Value api, KeptText name, int64_t correlation) {
    if (RuntimeCalls* calls = PerThread<RuntimeCalls>::Get()) calls->Begin(api, name, correlation);
  };
  host.end_call = [] {
    if (RuntimeCalls* calls = PerThread<RuntimeCalls>::IfMade()) calls->End();
  };
  host.begin_rccl = rccl::BeginReportedCall;
  host.end_rccl = rccl::EndReportedCall;
  host.set_capture_hook = [](CaptureHook hook) { rccl::capture_hook = hook; };
  host.replay_rccl = rccl::Replay;
  host.marker = roctx::ReportMarker;
  return host;
}

constexpr Host kHost = MakeHost();

}  // namespace

RHPC_EXPORT const Host* rocprof_hpc_host(const char* release) {
  return std::string_view(release) == kRelease ? &kHost : nullptr;
}

}  // namespace rhpc
