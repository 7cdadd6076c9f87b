// Folds a thread's fruitless tests and probes into one row for each call site, and shows the loop as a call in
// progress.
//
// A loop that polls from several sites gets adjacent rows, which share out its span in the order of first use. The
// edges between them are not real moments.
#pragma once
#include <vector>

#include "mpi/events.h"
#include "mpi/rows/handle_map.h"

namespace rhpc::mpi {

class Polling {
 public:
  void Add(Sink& sink, const PollEvent& poll);
  void Add(Sink& sink, const UntimedPollsEvent& run, const UntimedPollsEvent& earlier);

  // The thread made some other MPI call. Returns where its polls' rows end, which an estimate may have put too late.
  bool is_going_on() const { return loops_.size() != 0; }
  int64_t Interrupt(int64_t thread);

  // Until then, a fold's row is that of its first poll.
  void CloseAllFolds();

  void DescribeLoops(Sink& sink);

 private:
  static constexpr size_t kMostAwaited = 32;

  struct Fold {
    const void* site;
    Function function;
    size_t index;
    CallRow row;
    int64_t count, busy, shortest, longest;
  };

  struct Loop {
    int64_t thread;
    int64_t start, end;
    int64_t polls;     // that were timed
    double owed_ns;    // estimated time in polls that their run had no room for
    Frame* frame;      // that has its folds
    size_t rows_seen;  // of that frame's calls
    size_t fold_count, awaited_count;
    Fold folds[kMostPollSites];
    PollEvent awaited[kMostAwaited];
  };

  Loop& LoopOf(int64_t thread);
  static void AddToFold(Sink& sink, Loop& loop, const CallEvent& call, int64_t start, int64_t end, int64_t count);
  static void CloseFoldsIfOvertaken(Loop& loop);
  static void CloseFolds(Loop& loop);
  static void NoteAwaited(Loop& loop, const PollEvent& poll);

  HandleMap<Loop*> loops_;
  std::vector<std::unique_ptr<Loop>> all_;  // those with thread 0 are free
};

}  // namespace rhpc::mpi
