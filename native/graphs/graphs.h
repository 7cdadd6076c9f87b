// RCCL operations in graphs, for both GPU back ends.
//
// A call on a stream that is being captured runs nothing. Its operation is kept with the graph instead, goes along when
// that is instantiated, cloned, nested or used for an update, and is recorded anew at each launch. Every function may
// be called on any thread, and none throws.
#pragma once
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "backend/host.h"

namespace rhpc::graphs {

// The graph into which a stream is being captured, or null. It is asked inside no callback of the runtime.
using CaptureQuery = const void* (*)(const void* stream);

void Start(const Host* host, CaptureQuery query);

// HIP and CUDA's driver have the same calls, with the same arguments.
enum class Call {
  kNone,
  kBeginCapture,  // stream
  kCaptureInto,   // stream, graph
  kEndCapture,    // stream, &graph
  kCopy,          // &made, graph: instantiating and cloning
  kUpdate,        // executable, graph
  kAddChild,      // &node, graph, dependencies, their count, child
  kReplaceChild,  // executable, node, child
  kDestroy,       // graph or executable
  kLaunch,        // executable
};

// Of `hipGraphLaunch_spt` or `cuGraphLaunch_ptsz`, say.
Call CallNamed(std::string_view function);

// The ids of the nodes that a call has copied, where the runtime has any: by the original's.
using NodeCopies = std::map<uint64_t, uint64_t>;

// For all but kLaunch: when the call returns, but kDestroy when it begins, since its handle is then free for reuse.
void Follow(Call call, const void* const* arguments, bool succeeded, const NodeCopies& copies = {});

bool IsAnyCaptureOpen();
bool HoldsOperations();

// Launches may have been missed, so the operations' numbers can no longer be trusted.
void LoseTrack(const char* why);

// What tells a graph's kernels apart. Each is 0 if unknown.
struct Kernel {
  uint64_t node = 0;
  uint64_t function = 0;    // the address of its stub on the host
  uint64_t workgroups = 0;  // in x
};

// The calling thread has launched a kernel, which may have gone into a graph for an RCCL call.
void NoteLaunchInCapture(const void* stream, const Kernel& kernel);

bool IsKernelOfRccl(std::string_view symbol);

struct Executable;

// One launch of a graph that holds operations. For one thread at a time.
class Replay {
 public:
  // Records the operations as the calling thread's. Null if there are none.
  static std::unique_ptr<Replay> Begin(const void* executable);

  // The link of a kernel of this launch, or 0. Without a node that is known, each one that may be RCCL's takes the
  // first captured kernel that is like it and still free.
  int64_t LinkOf(const Kernel& kernel, bool is_of_rccl);

  // That of the first captured kernel that is still free, or 0.
  int64_t NextLink() const;

  // How many operations it keeps that no earlier launch does.
  size_t new_operations() const { return new_operations_; }

 private:
  std::optional<size_t> FirstFree(const Kernel& kernel, bool is_of_rccl);

  std::shared_ptr<const Executable> executable_;
  int64_t first_link_ = 0;
  std::vector<bool> taken_;
  size_t first_free_ = 0, new_operations_ = 0;
};

}  // namespace rhpc::graphs
