"""Prints the median microseconds of an eager launch and of graphs' launches: on the host, and until the GPU is done."""
import statistics
import time

import torch
import torch.distributed as dist

dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
value = torch.zeros(1, device="cuda")
dist.all_reduce(value)


def graph_of(kernels, all_reduces=0):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(kernels):
            value.add_(1)
        for _ in range(all_reduces):
            dist.all_reduce(value)
    return graph.replay


def measure(name, launch, times):
    host, whole = [], []
    for _ in range(50):
        start = time.perf_counter()
        for _ in range(times):
            launch()
        host.append((time.perf_counter() - start) / times)
        torch.cuda.synchronize()
        whole.append((time.perf_counter() - start) / times)
    print(f"{name}: {1e6 * statistics.median(host):.1f} {1e6 * statistics.median(whole):.1f}", end="; ")


measure("eager", lambda: value.add_(1), 500)
measure("graph of 1", graph_of(1), 100)
measure("graph of 100", graph_of(100), 10)
measure("with 20 all-reduces", graph_of(100, 20), 10)
print()
dist.destroy_process_group()
