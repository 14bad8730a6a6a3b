"""Times a server from Python, beside Dask and a bare socket. Each step prints the seconds and a digest."""

import contextlib
import functools
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import armi_client
import numpy as np

PROGRAM, SIZE = sys.argv[1], int(sys.argv[2])
IDLE_SECONDS = 10
#: The other end of the bare copy, in a process of its own. Like a server, it keeps each upload in new memory.
ECHO = """
import socket, sys, numpy
link, size = socket.create_connection(("127.0.0.1", int(sys.argv[1]))), int(sys.argv[2])
while link.recv_into(kept := numpy.empty(size), 0, socket.MSG_WAITALL):
    link.sendall(kept)
    del kept
"""

os.environ |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
opened = contextlib.ExitStack()


@functools.cache
def server() -> Any:
    return opened.enter_context(armi_client.start(ranks=2, command=[PROGRAM, "server"]))


@functools.cache
def dask() -> Any:
    from distributed import Client

    return opened.enter_context(Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"))


@functools.cache
def echo() -> socket.socket:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        opened.enter_context(subprocess.Popen([sys.executable, "-c", ECHO, str(listener.getsockname()[1]), str(SIZE)]))
        return opened.enter_context(listener.accept()[0])


@functools.cache
def numbers() -> Any:
    return np.random.default_rng(1).integers(1 << 20, size=SIZE)


@functools.cache
def matrix() -> Any:
    """The cells that `System` makes in Rust."""
    index = np.arange(SIZE, dtype=np.uint64)
    bits = (index[:, None] << np.uint64(32) | index) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return (bits >> np.uint64(11)) / 2**53 - 0.5


def timed(work: Callable[[], Any], digest: Callable[[Any], object]) -> str:
    start = time.perf_counter()
    result = work()
    return f"{time.perf_counter() - start} {digest(result)}"


def calls() -> str:
    job = server()
    return timed(lambda: [job.call("ping") for _ in range(SIZE)], len)


def dask_calls() -> str:
    client = dask()
    return timed(lambda: [client.submit(int, pure=False).result() for _ in range(SIZE)], len)


def put_and_get() -> str:
    job, array = server(), numbers()
    line = timed(lambda: job.put("numbers", array).get(), np.sum)
    job.kept("numbers").delete()
    return line


def bare_copy() -> str:
    link, array = echo(), numbers()

    def there_and_back() -> Any:
        link.sendall(array)
        link.recv_into(back := np.empty_like(array), 0, socket.MSG_WAITALL)
        return back

    return timed(there_and_back, np.sum)


def solve() -> str:
    job, a = server(), matrix()
    return timed(lambda: job.call("solve", a=a, b=np.ones(SIZE)), lambda x: abs(x).sum())


def idle() -> str:
    """Only the percentage of a core that the busier rank takes, with all its threads."""
    import psutil

    server().call("ping")
    ranks = [child for child in psutil.Process().children(recursive=True) if child.name() == "armi-serve"]

    def seconds() -> Any:
        return np.array([sum(rank.cpu_times()[:2]) for rank in ranks])

    time.sleep(1)
    before = seconds()
    time.sleep(IDLE_SECONDS)
    return str(100 * (seconds() - before).max() / IDLE_SECONDS)


if __name__ == "__main__":
    steps = {step.__name__: step for step in (calls, dask_calls, put_and_get, bare_copy, solve, idle)}
    with opened:
        for name in sys.stdin:
            print(steps[name.strip()](), flush=True)
