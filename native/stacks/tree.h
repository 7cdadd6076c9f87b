// All the stacks of this process, as one tree in which a node is a frame and its parent the caller. A stack is then a
// number, and only a new one costs the trace any room. Any thread may use it.
#pragma once
#include <deque>
#include <mutex>
#include <set>
#include <unordered_map>

#include "format/frame.h"
#include "stacks/code_map.h"
#include "stacks/stack.h"

namespace rhpc {

// Where a thread was: the columns of a StackSampleRow.
struct Whereabouts {
  uint32_t stack = 0, offset = 0;
  int flags = 0;

  bool operator==(const Whereabouts& other) const {
    return stack == other.stack && offset == other.offset && flags == other.flags;
  }
};

class StackTree {
 public:
  // How much of it a trace has.
  struct Written {
    size_t nodes = 0, paths = 0;
  };

  static StackTree& OfProcess();

  // Once the tree is nearly full, a new stack keeps only its innermost frames.
  Whereabouts AddSample(const Stack& stack, const CodeMap& code);

  // The `site` of calls that are made with this stack from `return_address`. It lasts for ever. Null past the limit.
  const Text* AddCallPath(uintptr_t return_address, const Stack& stack, const CodeMap& code);

  // False if nothing is new.
  bool CopyNew(Written& written, Frame& frame);

 private:
  struct Node {
    uintptr_t address;
    const std::string* module;
    const PythonFunction* python;
    uint32_t parent, into_function;
  };
  struct Path {
    Text site;
    uint32_t stack;
  };

  // The outer `count` frames. 0 if that would take the tree past `most_nodes`.
  uint32_t AddFrames(const StackFrame* innermost, size_t count, uint32_t parent, const CodeMap& code,
                     size_t most_nodes);
  uint32_t& SlotOf(const Node& node, const std::string& module);
  void GrowSlots();
  uint64_t KeyOf(uint32_t stack) const;

  std::mutex lock_;
  std::deque<Node> nodes_;       // a node's id is its index plus 1
  std::vector<uint32_t> slots_;  // a hash table of ids
  std::set<std::string> modules_;
  std::deque<Path> paths_;
  std::unordered_map<uint32_t, const Text*> site_of_stack_;
};

}  // namespace rhpc
