// Which runtimes the app started, in which versions and when.
#include <mutex>

#include "base/json.h"
#include "rocprofiler/back_end.h"

namespace rhpc::rocprofiler {
namespace {

class Runtimes final : public Listener {
 public:
  explicit Runtimes(const sdk::Domain& domain) : names_(domain.operations()) { Publish(); }

  void Hear(const Event& event, sdk::Slot&) override {
    const std::string_view name = names_.at(event.operation);  // such as RUNTIME_INITIALIZATION_HIP
    if (name == "RUNTIME_INITIALIZATION_RCCL") NoteRcclInUse();
    const std::lock_guard lock(mutex_);
    started_.Add(JsonObject()
                     .Add("name", name.substr(name.rfind('_') + 1))
                     .Add("version", sdk::VersionText(event.As<sdk::RuntimePayload>().version))
                     .Add("boot_ns", std::to_string(BootNs())));
    Publish();
  }

 private:
  void Publish() const {
    const JsonObject info = JsonObject()
                                .Add("backend", "rocprofiler-sdk")
                                .Add("version", sdk::VersionText(sdk::Version()))
                                .Add("runtimes", started_);
    host->set_info("gpu_runtime", info.json().c_str());
  }

  const std::vector<const char*> names_;
  std::mutex mutex_;
  JsonList started_;
};

}  // namespace

void TraceRuntimes(sdk::Handle context) {
  const sdk::Domain domain("RUNTIME_INITIALIZATION");
  Runtimes& runtimes = *new Runtimes(domain);
  if (domain.exists()) Listen(context, domain, runtimes);
}

}  // namespace rhpc::rocprofiler
