"""Makes one RCCL call in many ways, and prints as JSON the Python frames that each count was reduced from.

These are the interpreter's own answers, innermost first, so they serve as the oracle.
"""
import asyncio
import ctypes
import json
import os
import sys
import threading

extension = ctypes.CDLL(os.environ["EXTENSION"])
Hook = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)
expected = []


def frames_from(frame):
    code = frame and frame.f_code
    name = frame and getattr(code, "co_qualname", code.co_name)
    return [f"{code.co_filename}:{frame.f_lineno} {name}", *frames_from(frame.f_back)] if frame else []


def note(waiter=None):
    waiting = frames_from(sys._current_frames()[waiter]) if waiter else []
    expected.append(frames_from(sys._getframe(1)) + waiting)
    return len(expected)


def nothing():
    expected.append([])
    return len(expected)


def wrapper():
    extension.reduce(note())


class Model:
    def __call__(self):
        wrapper()
        try:
            raise ValueError
        except ValueError:
            [wrapper() for _ in range(2)]


def batches():
    yield wrapper()
    yield from [wrapper()]


async def task():
    await asyncio.sleep(0)
    wrapper()


def größe_𝑥_𐐀():
    list(map(lambda _: wrapper(), [0]))


def made(source, file):
    names = dict(globals())
    exec(compile(source, file, "exec"), names)
    return names["made"]


AUTOGRAD, XLA, OTHER = range(3)
for number, name in enumerate([b"pt_autograd_0", b"py_xla_execute", b"progress"]):
    extension.start_worker(number, name)

# A stand-in for PyTorch's function, which is known by its file.
backward = made(
    "def made(hook=None):\n  extension.reduce_on_worker(AUTOGRAD, 0 if hook else note(), hook)",
    "/site-packages/torch/autograd/graph.py",
)
hook = Hook(lambda _: extension.reduce(note(threading.main_thread().ident)))
long_function = made("def made():\n" + "  x = 1\n" * 300 + "\n" * 300 + "  wrapper()", "long.py")


def step():
    wrapper()
    wrapper()
    Model()()
    list(batches())
    asyncio.run(task())
    größe_𝑥_𐐀()
    long_function()
    for target in wrapper, backward:
        thread = threading.Thread(target=target)
        thread.start()
        thread.join()
    backward()
    backward()
    backward(hook)
    backward(hook)
    extension.reduce_on_worker(XLA, note(), None)
    extension.reduce_on_worker(OTHER, nothing(), None)


for _ in range(12):
    step()
print(json.dumps(expected))
