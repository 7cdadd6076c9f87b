"""The tests find a line by the word in its comment."""
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD


def average(value):
    world.Allreduce(MPI.IN_PLACE, array("d", [value]))  # allreduce


for _ in range(3):
    average(1)  # first
    world.Barrier()  # barrier
    average(2)  # second
