// Libraries such as rocBLAS announce tens of thousands of kernels, of which a run uses few. So a symbol only borrows
// the SDK's name until it first runs, and only those that ran are demangled and written to the trace.
#include "rocprofiler/symbols.h"

#include <unistd.h>

#include <map>
#include <memory>
#include <mutex>

#include "base/json.h"
#include "base/kernel_names.h"

namespace rhpc::rocprofiler {
namespace {

// An info key is rewritten whole, so a large one is rewritten less often: at about this many bytes a second.
constexpr int64_t kInfoBytesPerSecond = 256 << 10;

class Symbols final : public Listener {
 public:
  explicit Symbols(const sdk::Domain& domain)
      : load_(domain.Find("CODE_OBJECT_LOAD")),
        kernel_symbol_(domain.Find("CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER")),
        host_function_(domain.Find("CODE_OBJECT_HOST_KERNEL_SYMBOL_REGISTER")) {}

  void Hear(const Event& event, sdk::Slot&) override {
    const std::lock_guard lock(mutex_);
    if (event.phase == sdk::kPhaseExit) {
      if (event.operation == kernel_symbol_) Unload(event.As<sdk::KernelSymbolPayload>());
    } else if (event.operation == load_) {
      AddCodeObject(event.As<sdk::CodeObjectPayload>());
    } else if (event.operation == kernel_symbol_) {
      const auto& payload = event.As<sdk::KernelSymbolPayload>();
      symbols_[payload.kernel_id].announced = payload;
    } else if (event.operation == host_function_) {
      const auto& payload = event.As<sdk::HostFunctionPayload>();
      symbols_[payload.kernel_id].host_function = payload.address;
    }
  }

  const Kernel& Use(uint64_t kernel_id) {
    const std::lock_guard lock(mutex_);
    Symbol& symbol = symbols_[kernel_id];
    if (!symbol.used || !symbol.used->kept_name) FirstUse(kernel_id, symbol);
    return *symbol.used;
  }

  void Publish(bool last) {
    if (getpid() != pid_) return;
    std::unique_lock lock(mutex_);
    if (!changed_ || (!last && BootNs() < next_publication_ns_)) return;
    const std::string objects = code_objects_.json(), kernels = kernels_.json();
    changed_ = false;
    next_publication_ns_ = BootNs() + (objects.size() + kernels.size()) / kInfoBytesPerSecond * 1'000'000'000;
    lock.unlock();
    host->set_info("code_objects", objects.c_str());
    host->set_info("kernel_symbols", kernels.c_str());
  }

 private:
  struct Symbol {
    sdk::KernelSymbolPayload announced{};
    uint64_t host_function = 0;
    std::unique_ptr<Kernel> used;
  };

  void AddCodeObject(const sdk::CodeObjectPayload& object) {
    code_objects_.Add(JsonObject()
                          .Add("code_object_id", object.id)
                          .Add("agent", NodeOf(object.agent))
                          .Add("uri", object.uri)
                          .Add("load_base", object.load_base)
                          .Add("load_size", object.load_size)
                          .Add("load_delta", object.load_delta)
                          .Add("storage_type", object.storage_type));
    changed_ = true;
  }

  // The app may unload a module before the SDK has told of its last kernel. At exit, all have been told of.
  void Unload(const sdk::KernelSymbolPayload& payload) {
    int finalizing = 0;
    sdk::api.is_finalized(&finalizing);
    Symbol& symbol = symbols_[payload.kernel_id];
    if (!finalizing) Try([&] { CopyName(payload.kernel_id, symbol); });
    symbol.announced.name = nullptr;
  }

  static void CopyName(uint64_t kernel_id, Symbol& symbol) {
    if (symbol.used) return;
    auto kernel = std::make_unique<Kernel>();
    kernel->symbol = symbol.announced.name ? symbol.announced.name : "kernel " + std::to_string(kernel_id);
    symbol.used = std::move(kernel);
  }

  void FirstUse(uint64_t kernel_id, Symbol& symbol) {
    CopyName(kernel_id, symbol);
    const sdk::KernelSymbolPayload& announced = symbol.announced;
    Kernel& kernel = *symbol.used;
    kernel.kept_symbol = host->Keep(kernel.symbol);
    kernel.kept_name = host->Keep(Demangled(kernel.symbol));
    kernel.vgprs = announced.vgprs;
    kernel.agprs = announced.agprs;
    kernel.sgprs = announced.sgprs;
    kernel.host_function = symbol.host_function;
    kernel.is_of_rccl = graphs::IsKernelOfRccl(kernel.symbol);
    kernels_.Add(JsonObject()
                     .Add("kernel_id", kernel_id)
                     .Add("code_object_id", announced.code_object_id)
                     .Add("kernel_name", kernel.symbol)
                     .Add("kernel_object", announced.kernel_object)
                     .Add("kernarg_segment_size", announced.kernarg_bytes)
                     .Add("kernarg_segment_alignment", announced.kernarg_alignment)
                     .Add("group_segment_size", announced.group_bytes)
                     .Add("private_segment_size", announced.private_bytes)
                     .Add("host_function", symbol.host_function));
    changed_ = true;
  }

  const int load_, kernel_symbol_, host_function_;
  const pid_t pid_ = getpid();  // a forked child may have inherited the mutex locked
  std::mutex mutex_;
  std::map<uint64_t, Symbol> symbols_;
  JsonList code_objects_, kernels_;
  bool changed_ = false;
  int64_t next_publication_ns_ = 0;
};

Symbols* symbols;

}  // namespace

void TraceSymbols(sdk::Handle context) {
  const sdk::Domain domain("CODE_OBJECT");
  symbols = new Symbols(domain);
  Listen(context, domain, *symbols);
  host->add_flush_hook([](void*) { Try([] { symbols->Publish(false); }); }, nullptr);
}

const Kernel& KernelOf(uint64_t kernel_id) { return symbols->Use(kernel_id); }

void PublishSymbols() {
  if (symbols) symbols->Publish(true);
}

}  // namespace rhpc::rocprofiler
