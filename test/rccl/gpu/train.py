"""Trains a small transformer with DDP under torchrun, and prints the median milliseconds of a step."""
import argparse
import contextlib
import datetime
import os
import statistics
import time

import torch
import torch.distributed as dist

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=10)
parser.add_argument("--layers", type=int, default=2)
parser.add_argument("--width", type=int, default=256)
parser.add_argument("--batch", type=int, default=8)
parser.add_argument("--profile", help="write PyTorch's own trace into this folder")
parser.add_argument("--profile-midway", action="store_true", help="rank 0 runs PyTorch's profiler for some steps")
parser.add_argument("--skip-at", type=int, help="at this step rank 1 skips the all-reduce of the loss")
parser.add_argument("--then", choices=["skip", "stall"], help="whether it goes on training, or does nothing more")
options = parser.parse_args()

rank = int(os.environ["RANK"])
torch.manual_seed(0)
torch.cuda.set_device(0)
timeout = datetime.timedelta(seconds=600 if options.skip_at is None else 15)
dist.init_process_group("nccl", timeout=timeout)
layer = torch.nn.TransformerEncoderLayer(options.width, 8, 4 * options.width, batch_first=True)
model = torch.nn.TransformerEncoder(layer, options.layers).cuda().bfloat16()
model = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.AdamW(model.parameters())
data = torch.randn(options.batch, 512, options.width, device="cuda", dtype=torch.bfloat16)


def step(number):
    optimizer.zero_grad()
    loss = model(data).float().square().mean()
    loss.backward()
    optimizer.step()
    loss = loss.detach()
    if number == options.skip_at and rank == 1:
        open("skipped", "w").close()
        time.sleep(600 if options.then == "stall" else 0)
        return 0
    dist.all_reduce(loss)
    return loss.item()


def train():
    times = []
    for number in range(options.steps):
        start = time.perf_counter()
        with torch.cuda.nvtx.range("step"):
            step(number)
        times.append(time.perf_counter() - start)
    return times[len(times) // 5 :]


if options.profile:
    with torch.profiler.profile() as profile:
        times = train()
    os.makedirs(options.profile, exist_ok=True)
    profile.export_chrome_trace(f"{options.profile}/rank-{rank}.json.gz")
elif options.profile_midway:
    train()
    with torch.profiler.profile() if rank == 0 else contextlib.nullcontext():
        train()
    time.sleep(3)
    times = train()
else:
    times = train()
if rank == 0:
    print(f"{1e3 * statistics.median(times):.3f}")
dist.destroy_process_group()
