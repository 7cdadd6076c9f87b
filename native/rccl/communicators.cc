#include "rccl/communicators.h"

#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <deque>
#include <map>
#include <mutex>

#include "base/json.h"
#include "rccl/library.h"
#include "rccl/titles.h"
#include "recorder/recorder.h"
#include "recorder/with_memory.h"

namespace rhpc::rccl {

std::atomic<uint64_t> handle_epoch{1};

namespace {

// A hash table would work out its load in floating point.
struct Registry {
  std::mutex mutex;
  std::map<const void*, Communicator*> by_handle;
  std::map<void* const*, Communicator*> pending;  // by the place where RCCL will put the handle
  std::map<uint64_t, uint64_t> uses;
  std::deque<Communicator*> retired;
};

std::atomic<bool> any_pending{false};

Registry& registry() {
  static auto& instance = *new Registry();
  return instance;
}

// FNV-1a, and a last mix so that every input bit reaches the bits of an id.
uint64_t Hash(const void* data, size_t bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < bytes; i++) hash = (hash ^ static_cast<const uint8_t*>(data)[i]) * 0x100000001b3;
  hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

template <typename... Parts>
uint64_t Combine(Parts... parts) {
  const uint64_t words[] = {static_cast<uint64_t>(parts)...};
  return Hash(words, sizeof words);
}

// Tells apart the communicators that this member makes from the same arguments.
uint64_t Numbered(uint64_t hash, int rank) {
  const std::lock_guard lock(registry().mutex);
  return Combine(hash, registry().uses[Combine(hash, rank)]++);
}

void SetShape(Communicator& communicator, int size, int rank) {
  char id[14] = "";
  if (communicator.id) std::snprintf(id, sizeof id, "%013" PRIx64, *communicator.id >> 12);
  communicator.size = size;
  communicator.rank = rank;
  JsonObject descriptor;
  descriptor.Add("library", "rccl").Add("id", communicator.id ? id : nullptr).Add("name", communicator.made_by);
  descriptor.Add("size", size).Add("rank", rank);
  descriptor.AddUnlessEmpty("title", communicator.title).AddUnlessEmpty("site", communicator.site);
  communicator.descriptor = Text(descriptor.json());
}

// Events on their way to the recorder's thread still point to it, so it is freed only much later.
void Retire(Communicator* communicator) {
  constexpr size_t kKept = 4096;
  auto& retired = registry().retired;
  retired.push_back(communicator);
  if (retired.size() <= kKept) return;
  delete retired.front();
  retired.pop_front();
}

void Bind(const void* handle, Communicator* communicator) {
  Communicator*& entry = registry().by_handle[handle];
  if (entry) Retire(entry);
  entry = communicator;
  handle_epoch++;
}

Communicator* BeginUsing(const void* handle, const void* caller) {
  CollectPendingHandles();
  int size = 0, rank = 0;
  const bool answered = AskShape(handle, caller, size, rank);
  if (answered) DescribeLibrary(caller, handle);
  const std::lock_guard lock(registry().mutex);
  auto found = registry().by_handle.find(handle);
  if (found == registry().by_handle.end()) {
    if (!answered) return nullptr;
    found = registry().by_handle.emplace(handle, new Communicator()).first;
    found->second->made_by = "unknown";
  }
  Communicator& communicator = *found->second;
  if (!communicator.size && answered) SetShape(communicator, size, rank);
  communicator.used = communicator.size > 0;
  return communicator.used ? &communicator : nullptr;
}

void CollectPending() {
  const std::lock_guard lock(registry().mutex);
  auto& pending = registry().pending;
  for (auto entry = pending.begin(); entry != pending.end();) {
    // The app may have let go of the variable by now. Whatever is in it then is no handle that it will pass.
    void* handle = nullptr;
    if (ReadCautiously(entry->first, &handle, sizeof handle) && !handle) {
      ++entry;
      continue;
    }
    if (handle && !registry().by_handle.count(handle)) {
      Bind(handle, entry->second);
    } else {
      Retire(entry->second);
    }
    entry = pending.erase(entry);
  }
  any_pending = !pending.empty();
}

}  // namespace

Communicator* FindCommunicator(const void* handle, const void* caller) {
  if (!handle) return nullptr;
  {
    const std::lock_guard lock(registry().mutex);
    const auto found = registry().by_handle.find(handle);
    if (found != registry().by_handle.end() && found->second->used) return found->second;
  }
  Communicator* communicator = nullptr;
  WithMemory([&] { communicator = BeginUsing(handle, caller); });
  return communicator;
}

void ForgetCommunicator(const void* handle) {
  CollectPendingHandles();
  WithMemory([handle] {
    const std::lock_guard lock(registry().mutex);
    if (const auto entry = registry().by_handle.extract(handle)) Retire(entry.mapped());
    handle_epoch++;
  });
}

void CollectPendingHandles() {
  if (any_pending.load(std::memory_order_relaxed)) WithMemory(CollectPending);
}

Creation::Creation(Symbol symbol, const RcclArguments& arguments, const void* caller, const void* site)
    : symbol_(symbol),
      handles_(arguments.made),
      caller_(caller),
      site_(Sites::TextOf(site)),
      title_(TitleIn(arguments.config)) {
  CollectPendingHandles();
  DescribeLibrary(caller, nullptr);
  const Role role = kFunctions[symbol].role;
  if (!handles_) return;
  if (role == Role::kInit && arguments.unique_id) {
    const uint64_t hash = Combine(Hash(arguments.unique_id, sizeof(UniqueId)), arguments.size);
    Add(Numbered(hash, arguments.rank), arguments.size, arguments.rank);
  } else if (role == Role::kInitAll) {
    constexpr int kMaxDevices = 1024;
    const uint64_t id = Combine(getpid(), Rank(), Now());
    for (int rank = 0; rank < std::min(arguments.size, kMaxDevices); rank++) Add(id, arguments.size, rank);
  } else if (Communicator* parent = FindCommunicator(arguments.communicator, caller)) {
    role == Role::kShrink ? Shrink(*parent, arguments) : Split(*parent, arguments.colour);
  }
}

void Creation::Split(Communicator& parent, int colour) {
  constexpr int kNoColour = -1;
  const uint64_t id = Combine(parent.id.value_or(0), parent.splits++, colour);
  if (colour != kNoColour) Add(parent.id ? std::optional(id) : std::nullopt, 0, 0);
  counted_on_.push_back(&parent);
}

void Creation::Shrink(const Communicator& parent, const RcclArguments& arguments) {
  if (!arguments.excluded || arguments.excluded_count <= 0) return;
  std::vector<int> excluded(arguments.excluded, arguments.excluded + arguments.excluded_count);
  std::sort(excluded.begin(), excluded.end());
  const uint64_t hash = Combine(parent.id.value_or(0), Hash(excluded.data(), excluded.size() * sizeof(int)));
  const int before = std::lower_bound(excluded.begin(), excluded.end(), parent.rank) - excluded.begin();
  const uint64_t id = Numbered(hash, parent.rank);
  Add(parent.id ? std::optional(id) : std::nullopt, parent.size - arguments.excluded_count, parent.rank - before);
}

void Creation::Add(std::optional<uint64_t> id, int size, int rank) {
  auto* communicator = made_.emplace_back(new Communicator());
  communicator->id = id;
  communicator->made_by = kSymbols[symbol_];
  communicator->title = title_;
  communicator->site = site_;
  if (rank < 0 || rank >= size) return;
  SetShape(*communicator, size, rank);
  counted_on_.push_back(communicator);
}

void Creation::Finish(int result, bool ready) {
  const Role role = kFunctions[symbol_].role;
  for (size_t i = 0; i < made_.size(); i++) {
    const std::lock_guard lock(registry().mutex);
    if (!Accepted(result)) {
      Retire(made_[i]);
    } else if (const void* handle = __atomic_load_n(handles_ + i, __ATOMIC_ACQUIRE)) {
      Bind(handle, made_[i]);
    } else {
      registry().pending[handles_ + i] = made_[i];
      any_pending = true;
    }
  }
  if (!ready || made_.empty()) return;
  Communicator* first = FindCommunicator(*handles_, caller_);
  if (role == Role::kSplit) split_off_ = first;
}

}  // namespace rhpc::rccl
