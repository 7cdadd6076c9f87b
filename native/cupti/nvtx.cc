// NVTX ranges and marks. Each module that uses NVTX has its own table of functions, and offers it here.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <set>
#include <string>

#include "backend/host.h"

namespace rhpc::cupti {
namespace {

const Host* markers_to;

// NCCL puts a range of its own around each of its calls, which are recorded already.
char nccl_domain, other_domain;

const char* TextOf(const nvtxEventAttributes_t* event) {
  if (!event) return "";
  if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) return event->message.ascii;
  if (event->messageType != NVTX_MESSAGE_TYPE_REGISTERED) return "";
  return reinterpret_cast<const char*>(event->message.registered);
}

const char* RegisterString(const void*, const char* text) {
  static std::mutex mutex;
  static auto& texts = *new std::set<std::string>();
  const std::lock_guard lock(mutex);
  return texts.emplace(text ? text : "").first->c_str();
}

const void* CreateDomain(const char* name) {
  return name && std::strcmp(name, "NCCL") == 0 ? &nccl_domain : &other_domain;
}

void Mark(const char* text) { markers_to->marker(Marker::kMark, text, 0); }

thread_local int depth = 0;

int Push(const char* text) {
  markers_to->marker(Marker::kPush, text, 0);
  return depth++;
}

int Pop() {
  if (!depth) return -1;
  markers_to->marker(Marker::kPop, nullptr, 0);
  return --depth;
}

nvtxRangeId_t Start(const char* text) {
  static std::atomic<nvtxRangeId_t> ids{nvtxRangeId_t{1} << 61};  // apart from ROCTx's
  const nvtxRangeId_t id = ids++;
  markers_to->marker(Marker::kStart, text, id);
  return id;
}

void Stop(nvtxRangeId_t id) { markers_to->marker(Marker::kStop, nullptr, id); }

template <auto kFunction>
auto WithAttributes(const nvtxEventAttributes_t* event) {
  return kFunction(TextOf(event));
}

// Wide texts are not kept, but their ranges must be, or the pops would close others.
int PushWide(const wchar_t*) { return Push(""); }

template <auto kFunction, typename... Arguments>
auto InDomain(const void* domain, Arguments... arguments) -> decltype(kFunction(arguments...)) {
  using Result = decltype(kFunction(arguments...));
  return domain == &nccl_domain ? Result() : kFunction(arguments...);
}

class Table {
 public:
  Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (!callbacks.GetModuleFunctionTable(module, &table_, &size_)) size_ = 0;
  }

  template <typename Function>
  void Set(unsigned id, Function* function) {
    if (id < size_ && table_[id]) *table_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned size_ = 0;
};

void Fill(const NvtxExportTableCallbacks& callbacks) {
  using Attributes = const nvtxEventAttributes_t*;
  Table core(callbacks, NVTX_CB_MODULE_CORE), domains(callbacks, NVTX_CB_MODULE_CORE2);
  core.Set(NVTX_CBID_CORE_MarkA, Mark);
  core.Set(NVTX_CBID_CORE_MarkEx, &WithAttributes<Mark>);
  core.Set(NVTX_CBID_CORE_RangePushA, Push);
  core.Set(NVTX_CBID_CORE_RangePushW, PushWide);
  core.Set(NVTX_CBID_CORE_RangePushEx, &WithAttributes<Push>);
  core.Set(NVTX_CBID_CORE_RangePop, Pop);
  core.Set(NVTX_CBID_CORE_RangeStartA, Start);
  core.Set(NVTX_CBID_CORE_RangeStartEx, &WithAttributes<Start>);
  core.Set(NVTX_CBID_CORE_RangeEnd, Stop);
  domains.Set(NVTX_CBID_CORE2_DomainCreateA, CreateDomain);
  domains.Set(NVTX_CBID_CORE2_DomainRegisterStringA, RegisterString);
  domains.Set(NVTX_CBID_CORE2_DomainMarkEx, &InDomain<WithAttributes<Mark>, Attributes>);
  domains.Set(NVTX_CBID_CORE2_DomainRangePushEx, &InDomain<WithAttributes<Push>, Attributes>);
  domains.Set(
      NVTX_CBID_CORE2_DomainRangePop, +[](const void* domain) { return InDomain<Pop>(domain); });
  domains.Set(NVTX_CBID_CORE2_DomainRangeStartEx, &InDomain<WithAttributes<Start>, Attributes>);
  domains.Set(NVTX_CBID_CORE2_DomainRangeEnd, &InDomain<Stop, nvtxRangeId_t>);
}

}  // namespace
}  // namespace rhpc::cupti

extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  using namespace rhpc::cupti;
  if (!markers_to) markers_to = rhpc::FindHost();
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (!markers_to || !callbacks) return 0;
  Fill(*callbacks);
  return 1;
}
