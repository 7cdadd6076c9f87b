// One RCCL call on its way to the recorder's thread, where it is numbered and becomes rows.
#pragma once
#include "rccl/communicators.h"
#include "recorder/recorder.h"

namespace rhpc::rccl {

// Its fields are whole words: copying a word that was stored in parts stalls the processor.
struct Event {
  Ticks start, end;
  const void* site;
  Communicator* communicator;  // null if the call failed, or is on none
  const void* stream;
  uint64_t count;
  int64_t link;    // the end of an outermost group has that of its operations
  int64_t groups;  // that an operation is in
  int64_t peer;
  Symbol symbol;
  uint64_t datatype, reduction;

  // `extra` lists the further communicators of a call that made some.
  void Record(Sink& sink, std::string_view extra) const;
  void Describe(Sink& sink) const;
};

}  // namespace rhpc::rccl
