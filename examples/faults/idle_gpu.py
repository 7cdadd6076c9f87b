"""Trains a small model with a planted reason for its GPU to be idle, or with that mended, or with none.

    rocprof-hpc python idle_gpu.py slow-input
    rocprof-hpc torchrun --nproc-per-node 4 idle_gpu.py item --mended

It prints how long the steps took, so two runs give the fault's true cost.
"""
import argparse
import os
import time

import torch
import torch.distributed as dist

faults = ["slow-input", "item", "launches"]
healthy = ["large-kernels", "hidden-input", "graph"]
parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("case", choices=faults + healthy)
parser.add_argument("--mended", action="store_true", help="run it without the fault")
parser.add_argument("--steps", type=int, default=200)
options = parser.parse_args()

torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
if int(os.environ.get("WORLD_SIZE", 1)) > 1:
    dist.init_process_group("nccl")


def matrix(side):
    return torch.randn(side, side, device="cuda", dtype=torch.bfloat16) / side**0.5


large, medium, small = matrix(8192), matrix(2560), matrix(64)
loss = torch.zeros((), device="cuda")


def load_batch(seconds):
    time.sleep(seconds)


def large_layers():
    for _ in range(16):
        loss.add_(torch.mm(large, large)[0, 0])


def add_up_parts(reads_each):
    for _ in range(300):
        part = torch.mm(medium, medium)[0, 0]
        loss.add_(part.item() if reads_each else part)


def small_layers():
    for _ in range(2000):
        small.mul_(1.0)


def step():
    if options.case == "slow-input" and not options.mended:
        load_batch(0.06)
    if options.case == "item":
        add_up_parts(reads_each=not options.mended)
    elif options.case == "launches" and not options.mended:
        small_layers()
    elif options.case in ("launches", "graph"):
        graph.replay()
    else:
        large_layers()
    if options.case == "hidden-input":
        load_batch(0.005)
    if dist.is_initialized():
        dist.all_reduce(loss)
    loss.item()
    loss.zero_()


small_layers()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    small_layers()
step()
start = time.perf_counter()
for _ in range(options.steps):
    step()
print(f"rank {os.environ.get('RANK', 0)} took {time.perf_counter() - start:.3f} s")
if dist.is_initialized():
    dist.destroy_process_group()
