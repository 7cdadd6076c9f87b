#include "mpi/members.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <vector>

#include "mpi/symbols.h"

namespace rhpc::mpi {
namespace {

// Open MPI translates ranks by comparing every pair. Past this, the merge finds the members across the traces instead.
constexpr int64_t kMostComparisons = 1 << 24;

// Each frame repeats the list.
constexpr size_t kLongestList = 32 << 10;

std::mutex world_mutex;
bool world_is_open = false;

std::vector<Handle>& Sessions() {
  static std::vector<Handle> sessions;
  return sessions;
}

// The caller frees it. 0 if there is none.
Handle WorldGroup() {
  std::lock_guard lock(world_mutex);
  Handle group = 0;
  int finalized = 0;
  if (world_is_open && library.query.Finalized(&finalized) == 0 && !finalized) {
    library.query.Comm_group(library.world, &group);
  } else if (!Sessions().empty()) {
    using FromSet = int (*)(Handle, const char*, Handle*);
    static const auto from_set = reinterpret_cast<FromSet>(FindDefinition("PMPI_Group_from_session_pset"));
    if (from_set(Sessions().back(), "mpi://WORLD", &group) != 0) group = 0;
  }
  return group;
}

// The world ranks of the first `count` members. Those from another job come out negative.
std::vector<int> WorldRanks(int (*group_of)(Handle, Handle*), Handle communicator, int count, Handle world) {
  std::vector<int> local(count), translated(count, -1);
  std::iota(local.begin(), local.end(), 0);
  Handle group = 0;
  if (!world || group_of(communicator, &group) != 0) return translated;
  library.query.Group_translate_ranks(group, count, local.data(), world, translated.data());
  library.query.Group_free(&group);
  return translated;
}

std::string FormatRanks(const std::vector<int>& ranks) {
  std::string list;
  for (size_t first = 0, last; first < ranks.size(); first = last + 1) {
    last = first;
    const int stride = first + 1 < ranks.size() ? ranks[first + 1] - ranks[first] : 0;
    while (stride > 0 && last + 1 < ranks.size() && ranks[last + 1] - ranks[last] == stride) last++;
    if (stride > 1 && last == first + 1) last = first;
    list += (first ? "," : "") + std::to_string(ranks[first]);
    if (last > first) list += "-" + std::to_string(ranks[last]) + (stride > 1 ? ":" + std::to_string(stride) : "");
  }
  return list;
}

}  // namespace

void OpenWorld() {
  std::lock_guard lock(world_mutex);
  world_is_open = true;
}

void OpenSession(Handle session) {
  std::lock_guard lock(world_mutex);
  Sessions().push_back(session);
}

void CloseSession(Handle session) {
  std::lock_guard lock(world_mutex);
  Sessions().erase(std::remove(Sessions().begin(), Sessions().end(), session), Sessions().end());
}

bool FindWorldRank(int& rank, int& size) {
  Handle world = WorldGroup();
  if (!world) return false;
  library.query.Group_rank(world, &rank);
  library.query.Group_size(world, &size);
  library.query.Group_free(&world);
  return true;
}

Membership FindMembers(Handle communicator, bool needs_all, std::string& list) {
  const Queries& query = library.query;
  Membership members;
  int inter = 0, world_size = 0;
  query.Comm_rank(communicator, &members.rank);
  query.Comm_size(communicator, &members.size);
  query.Comm_test_inter(communicator, &inter);
  Handle world = WorldGroup();
  if (world) query.Group_size(world, &world_size);
  const bool lists = needs_all || inter || library.family != Family::kOpenMpi ||
                     int64_t{members.size} * world_size <= kMostComparisons;
  std::vector<int> ranks = WorldRanks(query.Comm_group, communicator, lists ? members.size : 1, world);
  if (inter) {
    int remote_size = 0;
    query.Comm_remote_size(communicator, &remote_size);
    const std::vector<int> remote = WorldRanks(query.Comm_remote_group, communicator, remote_size, world);
    const bool remote_first = remote < ranks;
    ranks.insert(remote_first ? ranks.begin() : ranks.end(), remote.begin(), remote.end());
    members.first_group = remote_first ? remote_size : members.size;
    members.rank += remote_first ? remote_size : 0;
    members.size += remote_size;
  }
  if (world) query.Group_free(&world);
  members.all_in_world = std::all_of(ranks.begin(), ranks.end(), [](int rank) { return rank >= 0; });
  members.hash = std::accumulate(ranks.begin(), ranks.end(), Mix(members.size, members.first_group), Mix);
  if (lists && members.all_in_world) list = FormatRanks(ranks);
  if (list.size() > kLongestList) list.clear();
  return members;
}

}  // namespace rhpc::mpi
