#include <cstring>

#include "mpi/calls.h"
#include "mpi/members.h"
#include "recorder/with_memory.h"

namespace rhpc::mpi {

void Creation::Begin(Origin origin, void* frame) {
  if (!Enter(origin, frame)) return;
  if (!request) Show(CreationEvent{Event(), parent, 0, 0, 0, {}});
}

void Creation::Finish(int returned) {
  const int result = Stop(returned);
  if (result != 0) return log_->Post(Event());
  CreationEvent event{Event(), parent, library.HandleAt(created), request ? library.HandleAt(request) : 0, 0, {}};
  if (event.created == library.communicator_null) event.created = 0;
  event.label = tag;
  for (const char* letter = label; letter && *letter; letter++) event.label = Mix(event.label, uint8_t(*letter));
  // A copy needs no question, and one made by MPI_Comm_idup may not be asked any yet.
  std::string list;
  const auto ask = [&] { event.members = FindMembers(event.created, Is(kByMembers), list); };
  if (event.created && !Is(kCopies) && !WithMemory(ask)) return;
  log_->Post(event, list);
}

void Release::Begin(Origin origin, void* frame) {
  if (!Enter(origin, frame)) return;
  freed_ = communicator ? library.HandleAt(communicator) : 0;
  Show(Event());
}

void Release::Finish(int returned) {
  const int result = Stop(returned);
  if (result == 0) log_->Post(ReleaseEvent{start_, end_, freed_});
  log_->Post(Event());
}

void Naming::Finish(int returned) {
  // MPI_MAX_OBJECT_NAME is no more in any MPI.
  constexpr size_t kLongest = 128;
  if (Stop(returned) != 0 || !title) return;
  log_->Post(NamingEvent{start_, end_, communicator}, {title, strnlen(title, kLongest)});
}

}  // namespace rhpc::mpi
