#include "sampling/io_calls.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "stacks/calls.h"
#include "stacks/memory.h"

namespace rhpc {
namespace {

constexpr uintptr_t kPageBytes = 4096, kReachBytes = 4 * kPageBytes;
constexpr size_t kMostCallees = 2048, kMostCandidates = 4;

template <typename... Functions>
bool IsAnyOf(uintptr_t address, Functions*... functions) {
  return ((address == reinterpret_cast<uintptr_t>(functions)) || ...);
}

}  // namespace

IoCall IoCallAt(uintptr_t function) {
  if (IsAnyOf(function, pread, pwrite, preadv, pwritev, fsync, fdatasync)) return IoCall::kOnFile;
  return IsAnyOf(function, read, write, readv, writev, fread, fwrite) ? IoCall::kOnAnything : IoCall::kNone;
}

void IoCallSearch::NoteStackPointer(uintptr_t sp) {
  last_sp_ = sp;
  lowest_sp_ = std::min(lowest_sp_, sp);
}

std::vector<Registers> IoCallSearch::Candidates(const CodeMap& code) {
  std::vector<Registers> found;
  if (last_sp_ < kReachBytes) return found;
  if (callees_.size() > kMostCallees) callees_.clear();
  const uintptr_t from = std::max(lowest_sp_ - kPageBytes, last_sp_ - kReachBytes) & -kPageBytes;
  for (uintptr_t page = from; page < last_sp_ + kReachBytes; page += kPageBytes) {
    uintptr_t words[kPageBytes / sizeof page];
    const size_t count = ReadMemory(page, words, sizeof words) / sizeof page;
    for (size_t index = 0; index < count && found.size() < kMostCandidates; index++) {
      if (words[index] < kPageBytes || !code.ModuleAt(words[index] - 1)) continue;
      const auto [callee, is_new] = callees_.try_emplace(words[index]);
      if (is_new) callee->second = CalleeBefore(words[index]);
      if (IoCallAt(callee->second) == IoCall::kNone) continue;
      found.emplace_back().pc = callee->second;
      found.back().Set(Registers::kStackPointer, page + index * sizeof page);
    }
  }
  return found;
}

}  // namespace rhpc
