"""planted.py STEP=SECONDS...: spends that long in each step, and prints as JSON how many nanoseconds it really was.

The tests find a line by the word in its comment.
"""
import ctypes
import gc
import json
import os
import sys
import threading
import time

extension = ctypes.CDLL(os.environ["EXTENSION"])
spent = {}


def timed(step, *arguments):
    start = time.monotonic_ns()
    step(*arguments)  # timed
    spent[step.__name__] = spent.get(step.__name__, 0) + time.monotonic_ns() - start


def tokenize(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end: sum(range(1000))  # tokenize


def 待つ(seconds):
    time.sleep(seconds)  # sleep


def inner(milliseconds):
    extension.compute(milliseconds)  # compute
    return 0


def through_c(seconds):
    extension.call_back(ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(inner), int(1000 * seconds))  # call_back


def collect(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end: gc.collect()  # collect


def together(seconds):
    thread = threading.Thread(target=timed, args=[tokenize, seconds])
    thread.start()
    timed(待つ, seconds)  # together
    thread.join()


def alternate(seconds):
    # After a sleep the thread may have to wait for a core, which counts as running.
    with open("/proc/thread-self/schedstat", "rb", 0) as file:
        waited = lambda: int(os.pread(file.fileno(), 100, 0).split()[1])
        for _ in range(int(seconds / 0.028)):
            timed(tokenize, 0.021)
            before = waited()
            timed(待つ, 0.007)
            late = waited() - before
            spent["待つ"] -= late
            spent["tokenize"] += late


extension.reduce(1)
for name, seconds in (word.split("=") for word in sys.argv[1:]):
    timed(globals()[name], float(seconds))  # main
print(json.dumps(spent))
