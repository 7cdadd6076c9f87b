// Hardware counters, read around single dispatches.
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

#include "base/json.h"
#include "rocprofiler/back_end.h"
#include "rocprofiler/counter_catalogue.h"
#include "rocprofiler/counter_request.h"
#include "rocprofiler/gate.h"
#include "rocprofiler/symbols.h"

namespace rhpc::rocprofiler {
namespace {

// Counted dispatches whose values have not come yet.
std::atomic<int64_t> awaited;

// The SDK works values out on a thread of its own, from tables that it builds on first use. At exit, SDK 0.6 destroys
// those before it ends that thread. Called once they are built, this holds their destruction back for a while.
void AwaitValuesAtExit() {
  static const pid_t pid = getpid();
  atexit([] {
    for (int waited_ms = 0; awaited > 0 && getpid() == pid && waited_ms < 2000; waited_ms++) usleep(1000);
  });
}

// What is known of a counted dispatch only on the thread that launches it.
struct Launcher {
  int64_t thread;
  KeptText range;
};

class Counters {
 public:
  explicit Counters(CounterRequest request) : request_(std::move(request)) {
    for (const sdk::Agent& agent : sdk::Agents()) {
      if (agent.type == sdk::kGpuAgent) gpus_[agent.handle].index = sdk::IndexOf(agent);
    }
  }

  // On the launching thread. 0 leaves the dispatch uncounted.
  sdk::Handle Choose(const sdk::DispatchInfo& dispatch) {
    const std::lock_guard lock(choice_mutex_);
    if (!serialised_) host->set_info("serialised", "true");
    serialised_ = true;
    if (!IsGateOpen()) return 0;
    const auto [entry, is_new] = kernels_.try_emplace(dispatch.kernel_id);
    KernelState& kernel = entry->second;
    if (is_new) kernel.wanted = request_.TakesKernel(KernelOf(dispatch.kernel_id).symbol);
    if (!kernel.wanted || !request_.TakesLaunch(++kernel.launches, dispatch.dispatch_id)) return 0;
    Gpu& gpu = gpus_.at(dispatch.agent);
    const auto [set, is_first] = gpu.sets.try_emplace(request_.GroupOf(host->rank(), gpu.counted++));
    if (is_first) set->second = CreateSet(dispatch.agent, gpu, request_.groups()[set->first]);
    if (set->second) awaited++;
    return set->second;
  }

  // On a thread of the SDK's.
  void Receive(const sdk::CountedDispatch& dispatch, Launcher launcher, const sdk::CounterValue* values, size_t count) {
    CounterRow row;
    row.start = dispatch.start;
    row.end = dispatch.end;
    row.thread = launcher.thread;
    row.kernel = KernelOf(dispatch.info.kernel_id).kept_name;
    row.symbol = KernelOf(dispatch.info.kernel_id).kept_symbol;
    row.range = launcher.range;
    row.agent = NodeOf(dispatch.info.agent);
    row.dispatch = dispatch.info.dispatch_id;
    for (const sdk::CounterValue* value = values; value < values + count; value++) {
      std::tie(row.name, row.dimensions) = LabelOf(value->instance);
      row.value = value->value;
      host->Post(row);
    }
  }

 private:
  struct Gpu {
    uint64_t index = 0, counted = 0;
    std::optional<CounterCatalogue> catalogue;
    std::map<size_t, sdk::Handle> sets;  // by group
  };

  struct Shape {
    KeptText name;
    std::vector<sdk::CounterDimension> dimensions;
  };

  struct KernelState {
    bool wanted = false;
    uint64_t launches = 0;
  };

  sdk::Handle CreateSet(sdk::Handle agent, Gpu& gpu, const CounterGroup& group) {
    if (!gpu.catalogue) gpu.catalogue.emplace(agent);
    std::vector<const Counter*> counters;
    for (std::string_view name : request_.NamesOn(group, gpu.index)) {
      if (const Counter* counter = gpu.catalogue->Find(name)) {
        counters.push_back(counter);
      } else {
        const std::string message = "this GPU has no counter " + std::string(name) + "; rocprof-hpc -L lists them";
        host->notice(message.c_str(), message.c_str());
      }
    }
    if (counters.empty()) return 0;
    const sdk::Handle set = gpu.catalogue->CreateSet(counters);
    for (const Counter* counter : counters) {
      const std::lock_guard lock(label_mutex_);
      ShapeOf(counter->handle);
      described_[counter->name] = JsonObject()
                                      .Add("name", counter->name)
                                      .Add("description", counter->description)
                                      .Add("block", counter->block)
                                      .Add("expression", counter->expression)
                                      .Add("summable", gpu.catalogue->IsSummable(*counter));
    }
    JsonList all;
    for (const auto& [name, description] : described_) all.Add(description);
    host->set_info("counters", all.json().c_str());
    AwaitValuesAtExit();
    return set;
  }

  // Asked of the SDK when a set is made, as it may no longer be able to answer when the last values come.
  const Shape& ShapeOf(sdk::Handle counter) {
    if (const auto known = shapes_.find(counter); known != shapes_.end()) return known->second;
    sdk::CounterInfo info{};
    sdk::Check(sdk::api.query_counter_info(counter, sdk::kCounterInfoVersion, &info), "naming a counter");
    return shapes_[counter] = {host->Keep(info.name), DimensionsOf(counter)};
  }

  // The counter's name, and a text such as `XCC=0,SHADER_ENGINE=1`.
  std::pair<KeptText, KeptText> LabelOf(uint64_t instance) {
    constexpr std::string_view kPrefix = "DIMENSION_";
    const std::lock_guard lock(label_mutex_);
    if (const auto known = labels_.find(instance); known != labels_.end()) return known->second;
    sdk::Handle counter = 0;
    sdk::Check(sdk::api.query_record_counter_id(instance, &counter), "identifying a counter");
    const Shape& shape = ShapeOf(counter);
    std::map<sdk::Handle, std::string> places;  // the SDK lists dimensions in no set order
    for (const sdk::CounterDimension& dimension : shape.dimensions) {
      std::string_view name = dimension.name;
      if (name.rfind(kPrefix, 0) == 0) name.remove_prefix(kPrefix.size());
      size_t position = 0;
      sdk::api.query_record_dimension_position(instance, dimension.handle, &position);
      if (dimension.extent > 1) places[dimension.handle] = std::string(name) + '=' + std::to_string(position);
    }
    std::string text;
    for (const auto& [handle, place] : places) text += (text.empty() ? "" : ",") + place;
    return labels_[instance] = {shape.name, host->Keep(text)};
  }

  const CounterRequest request_;

  std::mutex choice_mutex_;
  bool serialised_ = false;
  std::map<sdk::Handle, Gpu> gpus_;
  std::map<uint64_t, KernelState> kernels_;
  std::map<std::string, JsonObject> described_;

  std::mutex label_mutex_;
  std::map<sdk::Handle, Shape> shapes_;
  std::map<uint64_t, std::pair<KeptText, KeptText>> labels_;
};

Counters* counters;

void Choose(sdk::CountedDispatch dispatch, sdk::Handle* set, sdk::Slot* slot, void*) noexcept {
  *slot = 0;
  WatchSdkMemory(dispatch.correlation);
  Try([&] {
    *set = counters->Choose(dispatch.info);
    if (*set) *slot = reinterpret_cast<sdk::Slot>(new (std::nothrow) Launcher{syscall(SYS_gettid), host->range()});
  });
}

void Receive(sdk::CountedDispatch dispatch, sdk::CounterValue* values, size_t count, sdk::Slot slot, void*) noexcept {
  const std::unique_ptr<Launcher> launcher(reinterpret_cast<Launcher*>(slot));
  Try([&] { counters->Receive(dispatch, launcher ? *launcher : Launcher{}, values, count); });
  awaited--;
}

}  // namespace

bool CollectCounters(sdk::Handle context) {
  CounterRequest request([](const char* variable) { return std::string_view(host->setting(variable)); });
  if (request.groups().empty()) return false;
  sdk::RequireCounterFunctions();
  if (!sdk::api.configure_callback_dispatch_counting_service) {
    throw sdk::Failure("counters need --gpu-backend rocprofv3 with this ROCm");
  }
  LoadExtraCounters(host->setting("ROCPROF_EXTRA_COUNTERS_CONTENTS"));
  counters = new Counters(std::move(request));
  sdk::Check(sdk::api.configure_callback_dispatch_counting_service(context, Choose, nullptr, Receive, nullptr),
             "collecting counters");
  return true;
}

void NoteRcclInUse() {
  if (!counters) return;
  host->notice(
      "counters and RCCL",
      "this program uses RCCL while counters are collected. Counting runs a GPU's kernels one at a time, "
      "uncounted ones too, which can deadlock RCCL: if the job hangs, count on a run that does not communicate");
}

}  // namespace rhpc::rocprofiler
