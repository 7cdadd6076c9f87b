// What a GPU back end sees of the preloaded library: one table of plain functions behind one exported symbol.
// The two libraries come from one build but have a C++ runtime each, so only plain data crosses.
// Every function may be called on any thread, and none calls a GPU runtime.
#pragma once
#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "records.h"

namespace rhpc {

// A text that lives as long as the process, from Host::keep_text. 0 is the empty text.
using KeptText = int64_t;

// The arguments of an RCCL call. Each function fills those that it has.
struct RcclArguments {
  const void* communicator = nullptr;  // in a split or a shrink, the parent
  const void* stream = nullptr;
  size_t count = 0;
  int datatype = 0;
  int reduction = 0;
  int peer = 0;  // or the root
  const size_t* send_counts = nullptr;
  const size_t* receive_counts = nullptr;

  // Making communicators.
  void* const* made = nullptr;      // where RCCL puts the new handle; in ncclCommInitAll, `size` of them
  const void* unique_id = nullptr;  // 128 bytes; of several, the first
  int size = 0;
  int rank = 0;
  int colour = 0;
  const int* excluded = nullptr;  // ncclCommShrink
  int excluded_count = 0;
  const void* config = nullptr;

  const int* state = nullptr;  // ncclCommGetAsyncError's answer
};

// An RCCL operation that a graph holds.
struct CapturedOperation {
  const void* stream;
  const void* communicator;
  int64_t members;
  int64_t link;
  uint64_t event[14];  // the library's own
};

// True if the operation's stream is being captured, and it has been kept.
using CaptureHook = bool (*)(const CapturedOperation* operation);

enum class Marker : int { kMark, kPush, kPop, kStart, kStop, kPause, kResume };

struct Host {
  // False in a rank that is not chosen, and once the recorder has failed or ended. The first call starts the recorder.
  bool (*recording)();
  // Whether this rank is to be recorded. It starts nothing.
  bool (*chosen)();
  // As known so far: the launcher's word until MPI has spoken. The size is 0 if unknown.
  int (*rank)();
  int (*size)();

  // As in recorder/recorder.h. A setting lives as long as the process, and is empty when unset.
  const char* (*setting)(const char* variable);
  bool (*is_on)(const char* variable);
  void (*set_info)(const char* key, const char* json);
  void (*notice)(const char* topic, const char* message);
  void (*unseen_gpu)(const char* text);  // as NoteUnseen of recorder/unseen.h
  void (*unseen_rccl)(const char* text);
  void (*set_paused)(bool paused);
  bool (*is_paused)();
  void (*add_pause_hook)(void (*hook)(bool paused, void* data), void* data);  // runs on the thread that pauses
  void (*add_flush_hook)(void (*hook)(void* data), void* data);
  void (*flush)();
  // The trace's time 0, on CLOCK_BOOTTIME.
  int64_t (*origin_boot_ns)();
  // A thread of the recorder's, which may call the GPU runtime and post. False if none can be made.
  bool (*start_thread)(void (*run)(void* data), void* data);

  // dlsym, but that it never gives a wrapper of the preloaded library.
  void* (*look_up)(void* library, const char* name);
  // Returns how many of the bytes could be read. No address faults.
  size_t (*read_cautiously)(const void* address, void* into, size_t bytes);

  // Equal texts give equal values. It takes a lock: keep the result.
  KeptText (*keep_text)(const char* text, size_t length);
  // The value for a `stream` column: 0 for null, else 1, 2, ... by first sight.
  int64_t (*stream_id)(const void* handle);

  // Of the calling thread, for the GPU work that it launches now; 0 if there is none.
  int64_t (*link)();
  KeptText (*range)();

  // A finished row of any table but `message` and `collective`, with its times in nanoseconds of CLOCK_BOOTTIME and a
  // KeptText in each text column. It is kept also while paused: the back end decides, when the work is launched.
  void (*post_row)(size_t table, const void* row);

  // The kernels at which the GPU's queues stand, each from its launch until now. They replace those given before.
  void (*set_unended)(const KernelRow* rows, size_t count);

  // A runtime call of the calling thread, timed here, which shows as in progress until it ends. Calls may nest.
  void (*begin_call)(Api::Value api, KeptText name, int64_t correlation);
  void (*end_call)();

  // RCCL and marker calls as the runtime reports them, on the calling thread. Hand over all of them: those that the
  // preloaded wrappers saw, and RCCL's calls to itself, are dropped here. `function` is the C API's name. What the
  // arguments point to must last until end_rccl, but for `unique_id`.
  void (*begin_rccl)(const char* function, const RcclArguments* arguments);
  void (*end_rccl)(int result);
  // The hook, unless it is null, is offered each RCCL operation on the calling thread before that begins.
  void (*set_capture_hook)(CaptureHook hook);
  // Records the operations of a graph that the calling thread launches, whose `link` counts from 0 to below `links`.
  // Returns the link that 0 stands for in this launch, or 0 if they are not recorded.
  int64_t (*replay_rccl)(const CapturedOperation* operations, size_t count, int64_t links);
  // `id` is that of kStart, known when the call returns, and of kStop.
  void (*marker)(Marker what, const char* text, uint64_t id);

  KeptText Keep(std::string_view text) const { return keep_text(text.data(), text.size()); }

  template <typename Row>
  void Post(const Row& row) const {
    post_row(Row::kTable, &row);
  }
};

// Null when the library is not preloaded, or is of another release.
inline const Host* FindHost() {
  const auto find = reinterpret_cast<const Host* (*)(const char*)>(dlsym(RTLD_DEFAULT, "rocprof_hpc_host"));
  return find ? find(kRelease) : nullptr;
}

}  // namespace rhpc
