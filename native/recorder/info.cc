#include "recorder/info.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <map>
#include <set>
#include <vector>

#include "recorder/keep_errno.h"
#include "recorder/lifecycle.h"

namespace rhpc {
namespace {

constexpr size_t kMostNotices = 100, kLongestList = 16 << 10;

struct Board {
  void Set(std::string_view key, std::string json) {
    values[std::string(key)] = std::move(json);
    unwritten.emplace(key);
  }

  std::mutex lock;
  std::map<std::string, std::string> values;
  std::set<std::string> unwritten, topics;
  std::vector<std::string> notices;
};

Board& TheBoard() {
  static Board board;
  return board;
}

}  // namespace

void SetInfo(std::string_view key, std::string json) {
  Board& board = TheBoard();
  const std::lock_guard guard(board.lock);
  board.Set(key, std::move(json));
}

void SetInfoUnlessSet(std::string_view key, std::string json) {
  Board& board = TheBoard();
  const std::lock_guard guard(board.lock);
  if (!board.values.count(std::string(key))) board.Set(key, std::move(json));
}

bool AddToInfoList(std::string_view key, const std::string& json) {
  Board& board = TheBoard();
  const std::lock_guard guard(board.lock);
  const auto known = board.values.find(std::string(key));
  const std::string list = known == board.values.end() ? "" : known->second;
  if (list.size() > kLongestList || list.find(json) != list.npos) return false;
  board.Set(key, (list.empty() ? "[" : list.substr(0, list.size() - 1) + ",") + json + "]");
  return true;
}

void Notice(std::string_view topic, std::string_view message) {
  const KeepErrno keep_errno;
  Board& board = TheBoard();
  {
    const std::lock_guard guard(board.lock);
    if (board.topics.size() == kMostNotices || !board.topics.emplace(topic).second) return;
    board.notices.emplace_back(message);
    board.Set("notices", JsonList::Of(board.notices).json());
  }
  if (SpeaksForJob()) Say(message);
}

// Standard error may be a pipe that nobody reads, or a file at its limit. Their signals are not for the app.
void Say(std::string_view message) {
  const std::string line = std::string("rocprof-hpc: ").append(message).append("\n");
  sigset_t signals, before;
  sigemptyset(&signals);
  for (const int number : {SIGPIPE, SIGXFSZ}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  if (syscall(SYS_write, STDERR_FILENO, line.data(), line.size()) < 0 && (errno == EPIPE || errno == EFBIG)) {
    sigdelset(&signals, errno == EPIPE ? SIGXFSZ : SIGPIPE);
    const timespec at_once{};
    sigtimedwait(&signals, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void TakeNewInfo(JsonObject& info) {
  Board& board = TheBoard();
  const std::lock_guard guard(board.lock);
  for (const std::string& key : board.unwritten) info.Add(key, RawJson{board.values[key]});
  board.unwritten.clear();
}

void CopyAllInfo(JsonObject& info) {
  Board& board = TheBoard();
  const std::lock_guard guard(board.lock);
  for (const auto& [key, json] : board.values) info.Add(key, RawJson{json});
}

void KeepInfoInChild() {
  Board& board = TheBoard();
  board.values.erase("summed");
  board.unwritten.clear();
  for (const auto& [key, json] : board.values) board.unwritten.insert(key);
}

std::mutex& InfoLock() { return TheBoard().lock; }

}  // namespace rhpc
