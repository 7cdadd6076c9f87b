"""Trains with DDP from a DataLoader under torchrun. Rank 0 prints a step's median milliseconds and its resident MB."""
import argparse
import fcntl
import os
import statistics
import threading
import time

import torch
import torch.distributed as dist

STEPS_A_TURN = 5

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=30)
parser.add_argument("--layers", type=int, default=2)
parser.add_argument("--width", type=int, default=256)
parser.add_argument("--batch", type=int, default=8)
parser.add_argument("--workers", type=int, default=0)
parser.add_argument("--loader", choices=["slow", "stuck"], help="what is wrong with rank 1's")
parser.add_argument("--beside", type=int, help="take turns with so many jobs in this folder, this one included")
options = parser.parse_args()
fault = options.loader if os.environ["RANK"] == "1" else None


def tokenize_documents(count):
    return sum(len(str(number)) for number in range(count))


def wait_for_shard():
    open("stuck", "w").close()
    threading.Event().wait()


class Documents(torch.utils.data.Dataset):
    def __len__(self):
        return options.steps * options.batch

    def __getitem__(self, index):
        tokenize_documents(200_000 if fault == "slow" else 10)
        if fault == "stuck" and index == 5 * options.batch:
            wait_for_shard()
        return torch.full([512, 1], float(index % 7))


def next_batch(batches):
    return next(batches).cuda().bfloat16().expand(-1, -1, options.width)


def step(batches):
    start = time.perf_counter()
    optimizer.zero_grad()
    loss = model(next_batch(batches)).float().square().mean()
    loss.backward()
    optimizer.step()
    loss.item()
    return time.perf_counter() - start


def meet(folder):
    os.makedirs(f"{folder}/{os.getpid()}")
    while len(os.listdir(folder)) < options.beside * dist.get_world_size():
        time.sleep(0.1)


def steps_in_turns(batches):
    on_cpu = dist.new_group(backend="gloo")
    times = [step(batches) for _ in range(STEPS_A_TURN)]
    meet("ready")
    while len(times) < options.steps:
        with open("turn", "w") as turn:
            if dist.get_rank() == 0:
                fcntl.flock(turn, fcntl.LOCK_EX)
            dist.barrier(on_cpu)
            times += [step(batches) for _ in range(STEPS_A_TURN)]
        time.sleep(0.01)
    meet("done")
    return times


torch.cuda.set_device(0)
dist.init_process_group("nccl")
layer = torch.nn.TransformerEncoderLayer(options.width, 8, 4 * options.width, batch_first=True)
model = torch.nn.TransformerEncoder(layer, options.layers).cuda().bfloat16()
model = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.AdamW(model.parameters())
batches = iter(torch.utils.data.DataLoader(Documents(), options.batch, num_workers=options.workers))
times = steps_in_turns(batches) if options.beside else [step(batches) for _ in range(options.steps)]
if dist.get_rank() == 0:
    status = dict(line.split(":") for line in open("/proc/self/status"))
    resident = [f"{int(status[key].split()[0]) / 1024:.1f}" for key in ("RssAnon", "RssFile")]
    print(f"{1e3 * statistics.median(times[len(times) // 5 :]):.3f}", *resident)
dist.destroy_process_group()
