#include "mpi/library.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "mpi/destinations.h"
#include "mpi/symbols.h"

namespace rhpc::mpi {
namespace {

// Cray's MPICH, Intel MPI and MVAPICH share MPICH's constants and status.
Abi MpichAbi() {
  Abi abi{};
  abi.family = Family::kMpich, abi.family_name = "MPICH";
  abi.handle_bytes = 4, abi.status_bytes = 20, abi.status_source_offset = 8;
  abi.status_ignore = 1, abi.in_place = ~Word{0};
  abi.any_source = -2, abi.any_tag = -1, abi.proc_null = -1, abi.root = -3;
  abi.cartesian = 2, abi.graph = 1, abi.lock_exclusive = 234;
  abi.error_truncate = 14, abi.error_in_status = 17;
  abi.world = 0x44000000, abi.self = 0x44000001, abi.communicator_null = 0x04000000, abi.request_null = 0x2c000000;
  return abi;
}

Abi StandardAbi() {
  Abi abi{};
  abi.family = Family::kStandard, abi.family_name = "MPI 5 standard ABI";
  abi.handle_bytes = 8, abi.status_bytes = 32, abi.status_source_offset = 0;
  abi.status_ignore = 0, abi.in_place = 1;
  abi.any_source = -1, abi.any_tag = -2, abi.proc_null = -3, abi.root = -4;
  abi.cartesian = 211, abi.graph = 212, abi.lock_exclusive = 301;
  abi.error_truncate = 15, abi.error_in_status = 19;
  abi.world = 0x101, abi.self = 0x102, abi.communicator_null = 0x100, abi.request_null = 0x180;
  return abi;
}

// Open MPI's handles are addresses of its variables. A program may hold its own copy of one, which then is the one.
Handle OpenMpiObject(const std::string& name) {
  void* address = dlsym(RTLD_DEFAULT, name.c_str());
  return reinterpret_cast<Handle>(address ? address : FindDefinition(name.c_str()));
}

Abi OpenMpiAbi() {
  Abi abi{};
  abi.family = Family::kOpenMpi, abi.family_name = "Open MPI";
  abi.handle_bytes = 8, abi.status_bytes = 24, abi.status_source_offset = 0;
  abi.status_ignore = 0, abi.in_place = 1;
  abi.any_source = -1, abi.any_tag = -1, abi.proc_null = -2, abi.root = -4;
  abi.cartesian = 1, abi.graph = 2, abi.lock_exclusive = 1;
  abi.error_truncate = 15, abi.error_in_status = 18;
  abi.world = OpenMpiObject("ompi_mpi_comm_world"), abi.self = OpenMpiObject("ompi_mpi_comm_self");
  abi.communicator_null = OpenMpiObject("ompi_mpi_comm_null"), abi.request_null = OpenMpiObject("ompi_request_null");
  return abi;
}

// Open MPI 6 keeps its variables in a library behind the one with its functions.
bool IsOpenMpi(void* function) {
  bool is = false;
  WithScopes([&](Scopes& scopes) {
    const size_t own = scopes.PlaceOf(function);
    if (own == scopes.size()) return;
    const auto is_other_mpi = [&](size_t place) { return place != own && scopes[place].Definition("PMPI_Comm_rank"); };
    const std::vector<size_t>& scope = scopes.ScopeOf(own);
    is = scopes[own].Definition("ompi_mpi_comm_world") ||
         (scopes.Find(own, "ompi_mpi_comm_world") && std::none_of(scope.begin(), scope.end(), is_other_mpi));
  });
  return is;
}

// The family is told by the symbols of the very library that defines MPI's functions. A layer that translates one ABI
// to another has a second MPI loaded behind it, whose symbols must not count.
bool FindAbi(void* function, Abi& abi) {
  const auto beside = [function](const char* name) {
    void* address = nullptr;
    AnyObject(
        [&](const LoadedObject& one) { return one.Contains(function) && (address = one.Definition(name), true); });
    return address;
  };
  int major = -1, minor = -1;
  if (void* version = beside("PMPI_Abi_get_version")) reinterpret_cast<int (*)(int*, int*)>(version)(&major, &minor);
  if (major == 1) {
    abi = StandardAbi();
  } else if (major > 1) {
    return false;
  } else if (IsOpenMpi(function)) {
    abi = OpenMpiAbi();
  } else if (beside("MPIR_Dup_fn")) {
    abi = MpichAbi();
  } else {
    return false;
  }
  return true;
}

bool FindQueries(Queries& query) {
#define FIND(name) (query.name = reinterpret_cast<decltype(query.name)>(FindDefinition("PMPI_" #name)))
  return FIND(Comm_rank) && FIND(Comm_size) && FIND(Initialized) && FIND(Finalized) && FIND(Get_library_version) &&
         FIND(Error_class) && FIND(Type_size_x) && FIND(Comm_remote_size) && FIND(Comm_test_inter) &&
         FIND(Comm_group) && FIND(Comm_remote_group) && FIND(Group_size) && FIND(Group_rank) &&
         FIND(Group_translate_ranks) && FIND(Group_free) && FIND(Topo_test) && FIND(Cartdim_get) && FIND(Cart_shift) &&
         FIND(Graph_neighbors_count) && FIND(Dist_graph_neighbors_count) && FIND(Test_cancelled) &&
         FIND(Get_elements_x);
#undef FIND
}

// Of MPICH itself, or of the one that Cray's is built on. 0.0 for any other library.
std::pair<int, int> MpichVersionIn(const std::string& version) {
  std::pair<int, int> number;
  for (const std::string_view lead : {"MPICH Version:", "ANL base"}) {
    const size_t at = version.find(lead);
    if (at != version.npos) std::sscanf(version.c_str() + at + lead.size(), "%d.%d", &number.first, &number.second);
  }
  return number;
}

}  // namespace

Library library;

bool Library::Find() {
  if (IsLinkedWithStub() || !FindQueries(query) || !FindAbi(reinterpret_cast<void*>(query.Comm_rank), *this))
    return false;
  for (unsigned i = 0; i < kPredefinedCount; i++) {
    const Predefined& entry = kPredefined[i];
    predefined[i] = family == Family::kOpenMpi ? OpenMpiObject(std::string("ompi_mpi_") + entry.open_mpi_symbol)
                    : family == Family::kMpich ? entry.mpich
                                               : entry.standard;
  }
  size_hash_factor = 1;
  for (int attempt = 0; attempt < 1000 && !PlaceKnownSizes(); attempt++) continue;
  handle_mask = handle_bytes == 4 ? UINT32_MAX : UINT64_MAX;
  frees_pending_requests = MpichVersionIn(Version()) >= std::pair(4, 2);
  return true;
}

std::string Library::Version() const {
  std::string text(8192 + 1, '\0'), line;
  int length = 0;
  query.Get_library_version(text.data(), &length);
  for (const char* at = text.c_str(); *at && *at != '\n'; at++) {
    const bool blank = *at == ' ' || *at == '\t';
    if (!blank || (!line.empty() && line.back() != ' ')) line += blank ? ' ' : *at;
  }
  return line;
}

// Tries the next hash factor. A type whose slot is taken is only slower.
bool Library::PlaceKnownSizes() {
  for (const Handle type : predefined) KnownSizeOf(type).type = 0;
  size_hash_factor *= 0x9E3779B97F4A7C15u;
  bool all = true;
  for (const Handle type : predefined) {
    Handle& holder = KnownSizeOf(type).type;
    if (!holder) holder = type;
    all &= holder == type || !type;
  }
  return all;
}

int64_t Library::AskSize(Handle type) {
  int64_t size = 0;
  query.Type_size_x(type, &size);
  if (KnownSize& known = KnownSizeOf(type); known.type == type) known.bytes.store(size, std::memory_order_relaxed);
  return size;
}

int Library::ErrorClass(int result) const {
  int error_class = 0;
  query.Error_class(result, &error_class);
  return error_class;
}

}  // namespace rhpc::mpi
