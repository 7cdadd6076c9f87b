#include "process/kept_files.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>

namespace rhpc {
namespace {

constexpr rlim_t kMostFiles = 256;
constexpr int kRoundsKept = 100;

[[gnu::tls_model("initial-exec")]] __thread KeptFiles* current = nullptr;

}  // namespace

KeptFiles::KeptFiles() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0) most_ = std::min(kMostFiles, limit.rlim_cur / 4);
  current = this;
}

KeptFiles::~KeptFiles() { current = nullptr; }

KeptFiles* KeptFiles::Current() { return current; }

const Descriptor* KeptFiles::Open(const std::string& path) {
  if (const auto known = files_.find(path); known != files_.end()) return &known->second;
  if (files_.size() >= most_) return nullptr;
  Descriptor file(path, O_RDONLY);
  return file ? &(files_[path] = std::move(file)) : nullptr;
}

void KeptFiles::EndRound() {
  if (++rounds_ % kRoundsKept == 0) files_.clear();
}

}  // namespace rhpc
