// One struct for each kind of MPI function. The generated entry point fills its fields from the arguments, as
// tables/mpi-functions.ts names them, and calls Begin, the library and Finish. A field keeps its default where the
// function has no such argument.
//
// Until the library has accepted the call, no argument is shown to MPI and only request and communicator handles that
// the call will overwrite are read through their pointers.
//
// The frequent kinds are defined inline, in headers of their own. Their rare cases work on a copy of the struct, which
// lets the compiler keep the original in registers.
#pragma once
#include "mpi/call.h"

namespace rhpc::mpi {

struct Transfer : Call {
  struct Side {
    int64_t count = 0;
    HandleArgument type;
    RankArgument peer;
    int tag = 0;
  };
  Side send, receive;
  int partitions = 1;
  HandleArgument communicator;
  Word status = kAbsent;
  Word request = 0;

  void Begin(Origin origin, void* frame);
  void Finish(int result);

 private:
  Envelope AsPosted(const Side& side) const;
  template <bool kReceives>
  [[gnu::always_inline]] void PostOneWay(const Envelope& envelope) const;
};

struct Probe : Call {
  int source, tag;
  HandleArgument communicator;
  const int* flag = nullptr;
  Word message = 0;
  Word status;

  void Begin(Origin origin, void* frame);
  void Finish(int result);
};

struct MatchedReceive : Call {
  Word message;
  Word status;
  Word request = 0;

  void Begin(Origin origin, void* frame);
  void Finish(int result);

 private:
  Handle claimed_;
};

struct Completion : Call {
  int count = 1;
  Word requests;
  const int* flag = nullptr;
  const int* index = nullptr;
  const int* done_count = nullptr;
  const int* indices = nullptr;
  Word status = kAbsent, statuses = kAbsent;

  void Begin(Origin origin, void* frame);
  void Finish(int result);
  void Await(Handle only) { awaited_ = only; }

 private:
  static void PostOutcomes(Completion call, int result);
  size_t CollectOutcomes(int result, Outcome* outcomes) const;

  Handle awaited_;
  const Handle* list_ = nullptr;
  Word copied_ = 0;  // statuses that were read before the call
};

struct RequestChange : Call {
  int count = 1;
  Word requests;

  void Begin(Origin origin, void* frame);
  void Finish(int result);

 private:
  Handle first_;
};

struct Collective : Call {
  struct Side {
    Word buffer = 0;
    int64_t count = 0;
    HandleArgument type;
    Word counts = 0, types = 0;
  };
  Side send, receive;
  HandleArgument reduction;
  RankArgument root;
  HandleArgument communicator;
  Word request = 0;

  void Begin(Origin origin, void* frame);
  void Finish(int result);

 private:
  CollectiveEvent AsEvent(Handle made, int64_t bytes) const;
  int64_t Moved() const;
  static int64_t MovedInBlocks(Collective call);
  int64_t MovedWithAll() const;
  int64_t MovedWithNeighbours() const;
  int64_t Block(const Side& side, int index) const;
  int64_t Blocks(const Side& side, int blocks) const;
  int64_t CountOf(const Side& side, int index) const;
};

struct Creation : Call {
  HandleArgument parent;
  int tag = 0;
  const char* label = nullptr;
  Word created;
  Word request = 0;

  void Begin(Origin origin, void* frame);
  void Finish(int result);
};

struct Release : Call {
  Word communicator;

  void Begin(Origin origin, void* frame);
  void Finish(int result);

 private:
  Handle freed_;
};

struct Naming : Call {
  HandleArgument communicator;
  const char* title;

  void Begin(Origin origin, void* frame) { Enter(origin, frame); }
  void Finish(int result);
};

struct Plain : Call {
  int64_t count = 1;
  HandleArgument type;
  RankArgument target;
  HandleArgument window;  // of a one-sided call
  int lock_type = 0;
  Word status = kAbsent;  // a read, which may end short
  Word request = 0;
  HandleArgument shared;  // the window or file of a collective call
  HandleArgument awaited;
  const int* flag = nullptr;

  void Begin(Origin origin, void* frame);
  void Finish(int result);
};

// These act also where MPI calls are not recorded.
struct Lifecycle : Call {
  int code = 0;
  Word session = 0;

  void Begin(Origin origin, void* frame);
  void Finish(int result);

 private:
  CollectiveEvent AsFinalize() const;
};

// Not recorded. It puts a function of ours in front of the app's handler, to learn of errors that are not returned.
struct ErrorHandler : Call {
  Word handler;

  void Begin(Origin origin, void* frame);
  void Finish(int) {}
};

}  // namespace rhpc::mpi
