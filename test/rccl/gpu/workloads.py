"""One rank of a workload, as RANK of WORLD_SIZE. It prints when its steps begin, how long they took, and their result."""
import argparse
import gc
import os
import time

parser = argparse.ArgumentParser()
parser.add_argument("workload", choices=["inference", "ddp", "fsdp", "pipeline", "compiled", "jax"])
parser.add_argument("--steps", type=int, default=40)
parser.add_argument("--late-ms", type=float, default=0, help="rank 1 sleeps so long before each step")
parser.add_argument("--collects", action="store_true", help="before each step another rank collects its garbage")
parser.add_argument("--stuck", choices=["eager", "graph"], help="how rank 1 launches a kernel that runs for a minute")
options = parser.parse_args()
rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
WIDTH, LAYERS, WARM_UP, STUCK_STEP = 512, 4, 4, 5

if options.workload != "jax":
    import torch
    import torch.distributed as dist

    torch.cuda.set_device(0)
    torch.manual_seed(rank)
    dist.init_process_group("nccl")
    data = torch.randn(16, WIDTH, device="cuda")
    weights = [torch.randn(WIDTH, WIDTH, device="cuda") / WIDTH**0.5 for _ in range(LAYERS)]
    model = torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS))).cuda()


def inference():
    """Two graphs, one with two communicators, and an eager call between them."""
    pair = [dist.new_group([first, first + 1], group_desc="pair") for first in range(0, size, 2)][rank // 2]

    def forward(groups):
        hidden = data
        for weight, group in zip(weights, groups):
            hidden = torch.relu(hidden @ weight)
            dist.all_reduce(hidden, group=group)
        return hidden

    graphs, outputs = [], []
    for groups in [None, pair] * (LAYERS // 2), [None]:
        forward(groups)
        torch.cuda.synchronize()
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1]):
            outputs.append(forward(groups))

    def step():
        graphs[0].replay()
        dist.all_reduce(data[0], op=dist.ReduceOp.MAX)
        graphs[1].replay()
        return outputs[0] + outputs[1]

    return step


def training(wrapped):
    optimizer = torch.optim.SGD(wrapped.parameters(), lr=0.01)

    def step():
        optimizer.zero_grad()
        loss = wrapped(data).square().mean()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def ddp():
    return training(torch.nn.parallel.DistributedDataParallel(model))


def fsdp():
    from torch.distributed.fsdp import fully_shard

    for module in [*model, model]:
        fully_shard(module)
    return training(model)


def pipeline():
    """PyTorch's own schedule, which sends and receives in batches."""
    from torch.distributed.pipelining import PipelineStage, Schedule1F1B

    stage = PipelineStage(model, rank, size, data.device)
    schedule = Schedule1F1B(stage, n_microbatches=size, loss_fn=torch.nn.functional.mse_loss)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def step():
        optimizer.zero_grad()
        schedule.step(*([data] if rank == 0 else []), target=data if rank == size - 1 else None)
        optimizer.step()
        return model[0].bias.detach()

    return step


def compiled():
    from torch.distributed._functional_collectives import all_reduce

    @torch.compile(mode="reduce-overhead")
    def forward(hidden):
        for weight in weights:
            hidden = all_reduce(torch.relu(hidden @ weight), "sum", dist.group.WORLD)
        return hidden + 1

    return lambda: forward(data)


def with_jax():
    import jax
    import numpy
    from jax.sharding import Mesh, NamedSharding, PartitionSpec

    address = f"{os.environ['MASTER_ADDR']}:{os.environ['MASTER_PORT']}"
    jax.distributed.initialize(address, size, rank, local_device_ids=[0])

    def forward(hidden, weight):
        for _ in range(LAYERS):
            hidden = jax.lax.psum(jax.nn.relu(hidden @ weight), "ranks")
        return hidden

    mesh, whole, split = Mesh(numpy.array(jax.devices()), ("ranks",)), PartitionSpec(), PartitionSpec("ranks")

    def placed(rows, spec):
        values = numpy.random.default_rng(0).normal(size=(rows, WIDTH)).astype("float32") / WIDTH**0.5
        return jax.make_array_from_callback(values.shape, NamedSharding(mesh, spec), lambda part: values[part])

    mapped = jax.jit(jax.shard_map(forward, mesh=mesh, in_specs=(whole, split), out_specs=whole))
    inputs = placed(16, whole), placed(size * WIDTH, split)
    return lambda: numpy.asarray(mapped(*inputs).addressable_data(0))


def get_stuck():
    cycles = 60 * 2 * 10**9
    graph = torch.cuda.CUDAGraph()
    if options.stuck == "graph":
        with torch.cuda.graph(graph):
            data.add_(1)
            torch.cuda._sleep(cycles)
            data.sub_(1)
    graph.replay() if options.stuck == "graph" else torch.cuda._sleep(cycles)
    print(f"rank {rank} is stuck", flush=True)
    return graph


def hold_up(number):
    start = time.perf_counter()
    if rank == 1 and options.late_ms:
        time.sleep(options.late_ms / 1e3)
    if options.collects and number % size == rank:
        gc.collect()
    return time.perf_counter() - start


step = globals()["with_jax" if options.workload == "jax" else options.workload]()
delay = 0
for number in range(-WARM_UP, options.steps):
    if number == 0:
        print(f"rank {rank} begins", flush=True)
        start = time.perf_counter()
    delay += hold_up(number) if number >= 0 else 0
    if rank == 1 and options.stuck and number == STUCK_STEP:
        kept = get_stuck()
    result = step().sum().item()
print(f"rank {rank} took {time.perf_counter() - start:.4f} s for {result!r} and was delayed by {delay:.4f} s", flush=True)
if options.workload != "jax":
    # NCCL keeps a communicator for as long as a graph holds its kernels.
    del step
    if options.workload == "compiled":
        torch.compiler.reset()
    dist.destroy_process_group()
