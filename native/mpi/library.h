// The MPI library of this process: its family's constants, and the local queries that recording needs.
#pragma once
#include <atomic>
#include <cstddef>
#include <cstring>
#include <string>

#include "mpi/tables.h"

namespace rhpc::mpi {

enum class Family : uint8_t { kOpenMpi, kMpich, kStandard };

// What rows hold in place of each family's special ranks and tags.
inline constexpr int64_t kAny = -1, kNobody = -2, kSelfAsRoot = -3;

// One end of a message. `peer` is a rank as MPI counts it, kAny or kNobody.
struct Envelope {
  int64_t peer = kNobody;
  int64_t tag = 0;
  int64_t bytes = 0;
};

struct Abi {
  Family family;
  const char* family_name;
  size_t handle_bytes;
  size_t status_bytes;
  size_t status_source_offset;  // the tag and the error follow
  Word status_ignore, in_place;
  int any_source, any_tag, proc_null, root;
  int cartesian, graph;
  int lock_exclusive;
  int error_truncate, error_in_status;
  Handle world, self, communicator_null, request_null;
};

// Room for one status of any family.
struct Status {
  uint64_t words[4];
};

// A handle result takes a zeroed Handle, of which MPICH fills the lower half.
struct Queries {
  int (*Initialized)(int*);
  int (*Finalized)(int*);
  int (*Get_library_version)(char*, int*);
  int (*Error_class)(int, int*);
  int (*Type_size_x)(Handle, int64_t*);
  int (*Comm_rank)(Handle, int*);
  int (*Comm_size)(Handle, int*);
  int (*Comm_remote_size)(Handle, int*);
  int (*Comm_test_inter)(Handle, int*);
  int (*Comm_group)(Handle, Handle*);
  int (*Comm_remote_group)(Handle, Handle*);
  int (*Group_size)(Handle, int*);
  int (*Group_rank)(Handle, int*);
  int (*Group_translate_ranks)(Handle, int, const int*, Handle, int*);
  int (*Group_free)(Handle*);
  int (*Topo_test)(Handle, int*);
  int (*Cartdim_get)(Handle, int*);
  int (*Cart_shift)(Handle, int, int, int*, int*);
  int (*Graph_neighbors_count)(Handle, int, int*);
  int (*Dist_graph_neighbors_count)(Handle, int*, int*, int*);
  int (*Test_cancelled)(const void*, int*);
  int (*Get_elements_x)(const void*, Handle, int64_t*);
};

struct Library : Abi {
  Queries query;
  Handle predefined[kPredefinedCount];  // 0 where the library lacks one
  Word handle_mask;
  bool frees_pending_requests;  // see pending_requests.h

  // A predefined datatype is never freed, so its size need only be asked for once. Each has a slot to itself.
  struct KnownSize {
    Handle type;
    std::atomic<int64_t> bytes;
  };
  static constexpr int kKnownSizeBits = 10;
  KnownSize known_sizes[1 << kKnownSizeBits];
  uint64_t size_hash_factor;
  KnownSize& KnownSizeOf(Handle type) { return known_sizes[type * size_hash_factor >> (64 - kKnownSizeBits)]; }

  // Fills it in, if a library of a known family is loaded.
  bool Find();

  // The first line that names a version, with its runs of blanks closed up.
  std::string Version() const;

  Handle HandleOf(Word word) const { return word & handle_mask; }
  Handle HandleAt(Word array, size_t index = 0) const {
    return handle_bytes == 4 ? reinterpret_cast<const uint32_t*>(array)[index]
                             : reinterpret_cast<const uint64_t*>(array)[index];
  }

  int Peer(int rank) const { return rank >= 0 ? rank : rank == any_source ? kAny : kNobody; }
  int Tag(int tag) const { return tag == any_tag ? kAny : tag; }

  // A call that returned `result` got as far as its partners: it was not refused for its arguments.
  bool TookPart(int result) const { return result == 0 || ErrorClass(result) >= error_truncate; }
  int ErrorClass(int result) const;

  // Only for a datatype that a call has accepted. With no elements, MPICH accepts any.
  [[gnu::always_inline]] int64_t Bytes(int64_t count, Handle type) {
    const KnownSize& known = KnownSizeOf(type);
    const int64_t size = known.bytes.load(std::memory_order_relaxed);
    return count * (__builtin_expect(known.type == type && size, 1) ? size : count > 0 ? AskSize(type) : 0);
  }
  int64_t AskSize(Handle type);
  bool PlaceKnownSizes();

  Envelope Received(Word status) const;
  bool WasCancelled(Word status) const;
  int ErrorIn(Word status) const { return reinterpret_cast<const int*>(status + status_source_offset)[2]; }
};

// The private fields of a status are read in place where the ABI fixes them, and asked for where it does not.
[[gnu::always_inline]] inline Envelope Library::Received(Word status) const {
  constexpr Handle kStandardByte = 0x247;
  const int* fields = reinterpret_cast<const int*>(status + status_source_offset);
  const uint32_t* words = reinterpret_cast<const uint32_t*>(status);
  int64_t bytes = 0;
  if (family == Family::kOpenMpi) {
    std::memcpy(&bytes, words + 4, 8);
  } else if (family == Family::kMpich) {
    bytes = words[0] | static_cast<int64_t>(words[1] >> 1) << 32;
  } else {
    query.Get_elements_x(words, kStandardByte, &bytes);
  }
  return {Peer(fields[0]), Tag(fields[1]), bytes};
}

inline bool Library::WasCancelled(Word status) const {
  const uint32_t* words = reinterpret_cast<const uint32_t*>(status);
  if (family != Family::kStandard) return family == Family::kOpenMpi ? words[3] != 0 : words[1] & 1;
  int cancelled = 0;
  query.Test_cancelled(words, &cancelled);
  return cancelled;
}

// Set before the first event is posted. Only the known sizes change after that.
[[gnu::visibility("hidden")]] extern Library library;

}  // namespace rhpc::mpi
