"""One rank of a workload, as RANK of WORLD_SIZE. After its first steps it leaves the file `running-RANK`."""
import argparse
import os
import time

parser = argparse.ArgumentParser()
parser.add_argument("workload", choices=["inference", "fsdp", "pipeline", "compiled", "jax"])
parser.add_argument("--steps", type=int, default=40)
parser.add_argument("--late-ms", type=float, default=0, help="rank 1 sleeps so long before each step")
parser.add_argument("--stuck-at", type=int, help="at this step rank 1 launches a kernel that runs for a minute")
options = parser.parse_args()
rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
WIDTH, LAYERS, WARM_UP = 512, 4, 4

if options.workload != "jax":
    import torch
    import torch.distributed as dist

    torch.cuda.set_device(0)
    dist.init_process_group("nccl")
    data = torch.randn(16, WIDTH, device="cuda")
    weights = [torch.randn(WIDTH, WIDTH, device="cuda") / WIDTH for _ in range(LAYERS)]


def inference():
    """Two graphs, one with two communicators, and an eager call between them."""
    pair = [dist.new_group([first, first + 1], group_desc="pair") for first in range(0, size, 2)][rank // 2]

    def forward(groups):
        hidden = data
        for weight, group in zip(weights, groups):
            hidden = torch.relu(hidden @ weight)
            dist.all_reduce(hidden, group=group)

    graphs = []
    for groups in [None, pair] * (LAYERS // 2), [None]:
        forward(groups)
        torch.cuda.synchronize()
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1]):
            forward(groups)

    def step():
        graphs[0].replay()
        dist.all_reduce(data[0], op=dist.ReduceOp.MAX)
        graphs[1].replay()

    return step


def fsdp():
    from torch.distributed.fsdp import fully_shard

    model = torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS))).cuda()
    for module in [*model, model]:
        fully_shard(module)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def step():
        optimizer.zero_grad()
        model(data).square().mean().backward()
        optimizer.step()

    return step


def pipeline():
    received = [torch.empty_like(data) for _ in range(2)]

    def step():
        for weight in weights:
            sent, batch = data @ weight, []
            for peer, into in zip([rank - 1, rank + 1], received):
                if 0 <= peer < size:
                    batch += [dist.P2POp(dist.isend, sent, peer), dist.P2POp(dist.irecv, into, peer)]
            for work in dist.batch_isend_irecv(batch):
                work.wait()

    dist.barrier()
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

    address = f"{os.environ['MASTER_ADDR']}:{os.environ['MASTER_PORT']}"
    jax.distributed.initialize(address, size, rank, local_device_ids=[0])

    def forward(hidden, weight):
        for _ in range(LAYERS):
            hidden = jax.lax.psum(jax.nn.relu(hidden @ weight), "ranks")
        return hidden

    mapped = jax.pmap(forward, "ranks")
    inputs = jax.numpy.ones((1, 16, WIDTH)), jax.numpy.ones((1, WIDTH, WIDTH)) / WIDTH
    return lambda: mapped(*inputs).block_until_ready()


step = {"inference": inference, "fsdp": fsdp, "pipeline": pipeline, "compiled": compiled, "jax": with_jax}[options.workload]()
for number in range(-WARM_UP, options.steps):
    if number == 0:
        open(f"running-{rank}", "w").close()
    if rank == 1 and number >= 0:
        time.sleep(options.late_ms / 1e3)
    if rank == 1 and number == options.stuck_at:
        torch.cuda._sleep(60 * 2 * 10**9)
    step()
    if options.workload != "jax":
        torch.cuda.synchronize()
if options.workload != "jax":
    # NCCL keeps a communicator for as long as a graph holds its kernels.
    del step
    torch.compiler.reset()
    dist.destroy_process_group()
