#include "mpi/ended_requests.h"

#include "mpi/library.h"
#include "mpi/symbols.h"

namespace rhpc::mpi {
namespace {

constexpr Word kCompleted = 1;

// `req_status` and `req_complete`, which are neighbours in `ompi_request_t`.
struct Fields {
  int source, tag, error, cancelled;
  size_t bytes;
  Word complete;
};

// What comes before them depends on how the library was built, so they are sought in a request whose values are known.
// 0 if they are not there.
size_t FindFields() {
  constexpr size_t kLeastRequestBytes = 160;
  const auto* empty = static_cast<const char*>(FindDefinition("ompi_request_empty"));
  const Fields known{library.proc_null, library.any_tag, 0, 0, 0, kCompleted};
  for (size_t offset = 0; empty && offset + sizeof known <= kLeastRequestBytes; offset += sizeof(Word)) {
    if (std::memcmp(empty + offset, &known, sizeof known) == 0) return offset;
  }
  return 0;
}

}  // namespace

bool CopyStatusesIfAllEnded(Word requests, int count, Word statuses) {
  static const size_t offset = library.family == Family::kOpenMpi ? FindFields() : 0;
  if (!offset) return false;
  for (int i = 0; i < count; i++) {
    const Handle request = library.HandleAt(requests, i);
    const auto* fields = reinterpret_cast<const Fields*>(request + offset);
    if (!request || __atomic_load_n(&fields->complete, __ATOMIC_ACQUIRE) != kCompleted) return false;
    std::memcpy(reinterpret_cast<char*>(statuses) + i * library.status_bytes, fields, offsetof(Fields, complete));
  }
  return true;
}

}  // namespace rhpc::mpi
