"""Rank 3 waits for a batch that never comes, while the others reduce."""

import queue

from mpi4py import MPI


def next_batch(batches):
    return batches.get()


def train(world):
    world.Barrier()
    if world.rank == 3:
        next_batch(queue.Queue())
    world.Barrier()


train(MPI.COMM_WORLD)
