"""Jobs whose ranks stop in turn and hold up the rest, and healthy ones beside them.

    rocprof-hpc mpirun -n 2 python3 pauses.py collector          (no argument lists the cases)
    rocprof-hpc mpirun -n 2 python3 pauses.py collector mended   (the same steps without the pauses)

It needs mpi4py. Every rank prints how long its steps took.
"""
import gc
import random
import sys
import time

STEPS, WORK_SECONDS = 60, 0.02


def compute(seconds=WORK_SECONDS):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        sum(range(1000))


def is_its_turn(step):
    return step % world.size == world.rank


def collect_in_turn(step):
    if is_its_turn(step):
        gc.collect()


def collect_by_chance(step):
    if chance.random() < 0.2:
        gc.collect()


def rebuild_cache(step):
    if is_its_turn(step):
        sorted(range(200_000), key=str)


def call_server(step):
    if chance.random() < 0.15:
        time.sleep(0.08)


def collect_together(step):
    if step % 30 == 15:
        gc.collect()


def collect_young(step):
    if is_its_turn(step):
        gc.collect(0)


def report_together(step):
    if step % 5 == 0:
        time.sleep(0.05)


CASES = {
    "collector": collect_in_turn,
    "collector-by-chance": collect_by_chance,
    "cache": rebuild_cache,
    "server": call_server,
    "healthy-collecting-together": collect_together,
    "healthy-young-objects": collect_young,
    "healthy-reporting-together": report_together,
    "healthy-plain": lambda step: None,
}

if len(sys.argv) < 2 or sys.argv[1] not in CASES:
    print("\n".join(CASES))
    sys.exit(2)

# Every full collection goes through these.
model = [{"weights": [index]} for index in range(250_000)]
gc.collect()

from mpi4py import MPI

world = MPI.COMM_WORLD
chance = random.Random(world.rank)
world.Barrier()
start = time.perf_counter()
for step in range(STEPS):
    compute()
    if len(sys.argv) == 2:
        CASES[sys.argv[1]](step)
    world.allreduce(step)
print(f"rank {world.rank} took {time.perf_counter() - start:.4f} s")
