#include <algorithm>

#include "mpi/calls.h"

namespace rhpc::mpi {
namespace {

int Ask(int (*query)(Handle, int*), Handle communicator) {
  int answer = 0;
  query(communicator, &answer);
  return answer;
}

}  // namespace

int64_t Collective::MovedInBlocks(Collective call) {
  const Shape shape = kFunctions[call.function_].shape;
  if (shape == Shape::kReduceScatter) return call.Blocks(call.receive, Ask(library.query.Comm_size, call.communicator));
  const bool neighbours = shape == Shape::kNeighborAllgather || shape == Shape::kNeighborAlltoall;
  return neighbours ? call.MovedWithNeighbours() : call.MovedWithAll();
}

int64_t Collective::MovedWithAll() const {
  const Shape shape = kFunctions[function_].shape;
  const Queries& query = library.query;
  const bool inter = Ask(query.Comm_test_inter, communicator);
  const int peers = Ask(inter ? query.Comm_remote_size : query.Comm_size, communicator);
  if (shape == Shape::kGather || shape == Shape::kScatter) {
    const bool is_root = root.rank == (inter ? library.root : Ask(query.Comm_rank, communicator));
    const bool receives = is_root == (shape == Shape::kGather);
    return Blocks(receives ? receive : send, is_root ? peers : 1);
  }
  const int64_t sent = send.buffer == library.in_place ? 0 : Blocks(send, shape == Shape::kAlltoall ? peers : 1);
  return std::max(sent, Blocks(receive, peers));
}

int64_t Collective::MovedWithNeighbours() const {
  const Queries& query = library.query;
  const bool gathers = kFunctions[function_].shape == Shape::kNeighborAllgather;
  const int topology = Ask(query.Topo_test, communicator);
  if (topology == library.cartesian) {
    int64_t sent = 0, received = 0;
    const int dimensions = Ask(query.Cartdim_get, communicator);
    for (int dimension = 0; dimension < dimensions; dimension++) {
      int neighbours[2];
      query.Cart_shift(communicator, dimension, 1, &neighbours[0], &neighbours[1]);
      for (int side = 0; side < 2; side++) {
        if (neighbours[side] == library.proc_null) continue;
        sent = (gathers ? 0 : sent) + Block(send, 2 * dimension + side);
        received += Block(receive, 2 * dimension + side);
      }
    }
    return std::max(sent, received);
  }
  int sources = 0, destinations = 0, weighted;
  if (topology == library.graph) {
    query.Graph_neighbors_count(communicator, Ask(query.Comm_rank, communicator), &sources);
    destinations = sources;
  } else {
    query.Dist_graph_neighbors_count(communicator, &sources, &destinations, &weighted);
  }
  return std::max(Blocks(send, gathers ? std::min(destinations, 1) : destinations), Blocks(receive, sources));
}

int64_t Collective::Block(const Side& side, int index) const {
  return library.Bytes(CountOf(side, index), side.types ? library.HandleAt(side.types, index) : side.type);
}

int64_t Collective::Blocks(const Side& side, int blocks) const {
  if (!side.counts) return library.Bytes(side.count * blocks, side.type);
  int64_t sum = 0;
  for (int i = 0; i < blocks; i++) sum += side.types ? Block(side, i) : CountOf(side, i);
  return side.types ? sum : library.Bytes(sum, side.type);
}

int64_t Collective::CountOf(const Side& side, int index) const {
  if (!side.counts) return side.count;
  return Is(kLarge) ? reinterpret_cast<const int64_t*>(side.counts)[index]
                    : reinterpret_cast<const int*>(side.counts)[index];
}

}  // namespace rhpc::mpi
