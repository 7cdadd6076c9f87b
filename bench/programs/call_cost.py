"""call_cost.py DEPTH: prints the nanoseconds of an MPI_Barrier that is called from under so many Python frames."""
import sys
import time

from mpi4py import MPI

CALLS, BATCHES = 5000, 100


def batch(depth):
    if depth > 3:
        return batch(depth - 1)
    barrier, start = MPI.COMM_SELF.Barrier, time.thread_time_ns()
    for _ in range(CALLS):
        barrier()
    return (time.thread_time_ns() - start) / CALLS


print(sorted(batch(int(sys.argv[1])) for _ in range(BATCHES))[BATCHES // 10])
