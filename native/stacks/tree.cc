#include "stacks/tree.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cinttypes>
#include <cstdio>

#include "process/text.h"

namespace rhpc {
namespace {

// Whole samples fill it first, then their innermost frames, and the rest is kept for call paths.
constexpr size_t kNodesOfWholeSamples = 40'000, kNodesOfSamples = 52'000, kMostNodes = 64'000;
constexpr size_t kInnermostFrames = 4, kMostPaths = 4096;

// Code that has no unwinding table is told apart this finely.
constexpr uintptr_t kUnknownFunctionBytes = 4096;

constexpr uint32_t kNoEntry = UINT32_MAX;

std::atomic<StackTree*> process_tree{nullptr};

// Another thread may have been inside it at the fork.
[[gnu::constructor]] void WatchForks() {
  pthread_atfork(nullptr, nullptr, [] { process_tree = nullptr; });
}

uint64_t Mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15u;
  return hash ^ hash >> 32;
}

uint64_t Mix(uint64_t hash, std::string_view text) { return Mix(hash, std::hash<std::string_view>{}(text)); }

}  // namespace

StackTree& StackTree::OfProcess() {
  StackTree* tree = process_tree;
  if (tree) return *tree;
  auto made = std::make_unique<StackTree>();
  return process_tree.compare_exchange_strong(tree, made.get()) ? *made.release() : *tree;
}

Whereabouts StackTree::AddSample(const Stack& stack, const CodeMap& code) {
  if (stack.size == 0) return {0, 0, stack.flags};
  // The instruction itself stays out of the tree, or nearly each sample would add a node.
  StackFrame innermost = stack.frames[0];
  const Module* module = innermost.python ? nullptr : code.ModuleAt(innermost.address);
  if (module) innermost.address = innermost.entry ? innermost.entry : innermost.address & -kUnknownFunctionBytes;
  if (module) innermost.address = std::max(innermost.address, module->code_begin);
  const uint32_t offset = stack.frames[0].address - innermost.address;

  const std::lock_guard guard(lock_);
  const auto add = [&](size_t frames, size_t most_nodes) {
    const uint32_t caller = AddFrames(stack.frames + 1, frames - 1, 0, code, most_nodes);
    return caller || frames == 1 ? AddFrames(&innermost, 1, caller, code, kNodesOfSamples) : 0;
  };
  if (const uint32_t whole = add(stack.size, kNodesOfWholeSamples)) return {whole, offset, stack.flags};
  const uint32_t part = add(std::min(stack.size, kInnermostFrames), kNodesOfSamples);
  return {part, part ? offset : 0, stack.flags | SampleFlag::kCut};
}

const Text* StackTree::AddCallPath(uintptr_t return_address, const Stack& stack, const CodeMap& code) {
  const Module* module = code.ModuleAt(return_address - 1);
  const std::lock_guard guard(lock_);
  const uint32_t node = module ? AddFrames(stack.frames, stack.size, 0, code, kMostNodes) : 0;
  if (const auto known = site_of_stack_.find(node); known != site_of_stack_.end()) return known->second;
  if (!node || paths_.size() == kMostPaths) return nullptr;
  char key[16];
  std::snprintf(key, sizeof key, "#%010" PRIx64, KeyOf(node) >> 24);
  paths_.push_back({Text(module->NameAddress(return_address) + key), node});
  return site_of_stack_[node] = &paths_.back().site;
}

uint32_t StackTree::AddFrames(const StackFrame* innermost, size_t count, uint32_t parent, const CodeMap& code,
                              size_t most_nodes) {
  static const std::string kNoModule;
  for (const StackFrame* frame = innermost + count; frame != innermost;) {
    const auto [address, entry, top, python] = *--frame;
    const Module* module = python ? nullptr : code.ModuleAt(address);
    const uintptr_t offset = module ? address - module->bias : python ? address : 0;
    Node node{offset, nullptr, python, parent, module && entry ? static_cast<uint32_t>(address - entry) : kNoEntry};
    const std::string& path = module ? module->path : kNoModule;
    if (slots_.size() <= 2 * nodes_.size()) GrowSlots();
    uint32_t& slot = SlotOf(node, path);
    if (!slot && nodes_.size() >= most_nodes) return 0;
    if (!slot) {
      node.module = &*modules_.insert(path).first;
      nodes_.push_back(node);
      slot = nodes_.size();
    }
    parent = slot;
  }
  return parent;
}

uint32_t& StackTree::SlotOf(const Node& node, const std::string& module) {
  for (size_t at = Mix(Mix(Mix(0, node.parent), node.address), reinterpret_cast<uintptr_t>(node.python));; at++) {
    uint32_t& slot = slots_[at & (slots_.size() - 1)];
    if (!slot) return slot;
    const Node& other = nodes_[slot - 1];
    const bool is_alike = other.parent == node.parent && other.address == node.address && other.python == node.python;
    if (is_alike && *other.module == module) return slot;
  }
}

void StackTree::GrowSlots() {
  slots_ = std::vector<uint32_t>(std::max<size_t>(256, 2 * slots_.size()));
  for (size_t id = 1; id <= nodes_.size(); id++) SlotOf(nodes_[id - 1], *nodes_[id - 1].module) = id;
}

// Of nothing that differs from rank to rank. A broadcast program lies in another folder on each node.
uint64_t StackTree::KeyOf(uint32_t stack) const {
  uint64_t key = 0;
  for (; stack; stack = nodes_[stack - 1].parent) {
    const Node& node = nodes_[stack - 1];
    key = Mix(Mix(key, node.address), BaseName(node.python ? node.python->file : *node.module));
  }
  return key;
}

bool StackTree::CopyNew(Written& written, Frame& frame) {
  const std::lock_guard guard(lock_);
  if (written.nodes == nodes_.size() && written.paths == paths_.size()) return false;
  for (; written.nodes < nodes_.size(); written.nodes++) {
    const auto& [address, module, python, parent, into_function] = nodes_[written.nodes];
    StackNodeRow row;
    row.id = written.nodes + 1;
    row.parent = parent;
    row.module = frame.Intern(python ? python->file : *module);
    row.entry = python ? python->first_line : into_function == kNoEntry ? 0 : address - into_function;
    row.address = address;
    if (python) row.function = frame.Intern(python->name);
    frame.Add(row);
  }
  for (; written.paths < paths_.size(); written.paths++) {
    const Path& path = paths_[written.paths];
    frame.Add(CallPathRow{frame.Intern(path.site.value()), path.stack});
  }
  return true;
}

}  // namespace rhpc
