"""Calls MPI through mpi4py and a thin wrapper."""
from mpi4py import MPI


def total(value):
    return MPI.COMM_WORLD.allreduce(value)  # in total


def loss():
    return total(1)  # in loss


def norm():
    return total(2)  # in norm


loss()
norm()
