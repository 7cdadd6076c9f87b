"""restless.py SECONDS: does all that tears or frees frames, and ends while daemon threads make recorded calls."""
import asyncio
import ctypes
import gc
import importlib
import os
import sys
import threading
import time
import warnings

extension = ctypes.CDLL(os.environ["EXTENSION"])
end = time.monotonic() + float(sys.argv[1])
warnings.simplefilter("ignore")


def recurse(depth):
    return recurse(depth - 1) if depth else extension.group()


def nested(depth):
    yield from nested(depth - 1) if depth else range(20)


async def tasks():
    await asyncio.gather(*[asyncio.sleep(0) for _ in range(20)])


def generate(number):
    exec(compile(f"def made_{number}():\n  extension.group()\nmade_{number}()", f"made_{number}.py", "exec"))


def short_thread(_):
    thread = threading.Thread(target=recurse, args=[50])
    thread.start()
    thread.join()


def fork(_):
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
    else:
        recurse(3)
        os._exit(0)


def sub_interpreter(_):
    interpreters = importlib.import_module("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    interpreter = interpreters.create()
    interpreters.run_string(interpreter, "sum(i for i in range(100000))")
    interpreters.destroy(interpreter)


def repeat(end, *steps):
    number = 0
    while number == 0 or time.monotonic() < end:
        number += 1
        for step in steps:
            step(number)


def for_ever():
    while True:
        extension.group()


# CPython itself does not survive these two beside each other or beside other threads.
for step in fork, sub_interpreter:
    repeat(time.monotonic() + float(sys.argv[1]) / 5, step)
steps = [lambda n: recurse(n * 37 % 900), lambda n: sum(nested(n % 30)), lambda _: asyncio.run(tasks()), generate]
threads = [threading.Thread(target=repeat, args=[end, step]) for step in [*steps, short_thread]]
for thread in threads:
    thread.start()
repeat(end, lambda _: gc.collect())
for thread in threads:
    thread.join()
for _ in range(2):
    threading.Thread(target=for_ever, daemon=True).start()
time.sleep(0.02)
print("done")
