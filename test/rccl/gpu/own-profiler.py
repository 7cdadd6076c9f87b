"""Runs GPU work inside and outside the program's own profiler, and prints what that profiler saw as JSON.

Each stretch has a kernel of its own: sin, tanh and log outside the profiler, cos and exp inside it.
"""
import collections
import ctypes
import glob
import gzip
import json
import statistics
import sys
import tempfile
import time

case = sys.argv[1]
folder = tempfile.mkdtemp()


def rest():
    time.sleep(2.5)  # long enough for rocprof-hpc to come back


def summary(path):
    with (gzip.open if path.endswith(".gz") else open)(path) as file:
        events = [event for event in json.load(file)["traceEvents"] if event.get("ph") == "X"]
    kernels = [event for event in events if event.get("cat") == "kernel" or "kernel_details" in event.get("args", {})]
    launches = {event["args"]["correlation"]: event["ts"] for event in events if event.get("cat") == "cuda_runtime"}
    lags = [kernel["ts"] - launches[kernel["args"]["correlation"]] for kernel in kernels if launches]
    kinds = collections.Counter(event.get("cat") for event in events)
    return {
        "kernels": len(kernels),
        "copies": kinds["gpu_memcpy"],
        "calls": kinds["cuda_runtime"],
        "median_us": kernels and round(statistics.median(kernel["dur"] for kernel in kernels), 1),
        "least_lag_us": lags and round(min(lags)),
    }


def with_torch():
    if case == "driver-first":
        ctypes.CDLL("libcuda.so.1").cuInit(0)
    import torch

    def run(function, count):
        data = torch.ones(1 << 24).cuda()
        for _ in range(count):
            function(data)
        torch.cuda.synchronize()

    def profiled(function, count):
        with torch.profiler.profile() as profile:
            run(function, count)
        profile.export_chrome_trace(f"{folder}/trace.json")
        return summary(f"{folder}/trace.json")

    if case != "profiler-first":
        run(torch.sin, 100)
    seen = [profiled(torch.cos, 200)]
    if case == "capture":
        data, graph = torch.ones(8).cuda(), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            data += 1
            rest()
            data += 1
        graph.replay()
        seen.append(data[0].item())
    torch.cuda.synchronize()
    rest()
    run(torch.tanh, 300)
    seen.append(profiled(torch.exp, 50))
    torch.cuda.synchronize()
    rest()
    run(torch.log, 70)
    return seen


def with_jax():
    import jax

    def run(function, count):
        for _ in range(count):
            function(data).block_until_ready()

    data = jax.numpy.ones(1 << 24)
    run(jax.numpy.sin, 100)
    seen = []
    for number, (inside, after) in enumerate([(jax.numpy.cos, jax.numpy.tanh), (jax.numpy.exp, jax.numpy.log)]):
        with jax.profiler.trace(f"{folder}/{number}", create_perfetto_trace=True):
            run(inside, 200)
        seen.append(summary(glob.glob(f"{folder}/{number}/**/perfetto_trace.json.gz", recursive=True)[0]))
        rest()
        run(after, 300)
    return seen


def with_proton():
    import torch
    import triton.profiler as proton

    def count(node):
        return node["metrics"].get("count", 0) + sum(map(count, node["children"]))

    data = torch.ones(1 << 24).cuda()
    [torch.sin(data) for _ in range(100)]
    proton.start(f"{folder}/proton")
    [torch.cos(data) for _ in range(200)]
    torch.cuda.synchronize()
    proton.finalize()
    rest()
    [torch.tanh(data) for _ in range(300)]
    torch.cuda.synchronize()
    with open(f"{folder}/proton.hatchet") as file:
        return [{"kernels": count(json.load(file)[0])}]


print(json.dumps({"jax": with_jax, "proton": with_proton}.get(case, with_torch)()))
