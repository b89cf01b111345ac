"""Spreads jobs over this computer's cores, or over a Dask cluster."""

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor

from robot_io.errors import InputError, StationError
from robot_io.hal.extras import require
from robot_io.ipc.parent import when_ended

_CONNECTION_TIMEOUT = 10


def cores() -> int:
    return len(os.sched_getaffinity(0))


@contextlib.contextmanager
def executor_for(workers: int, cluster: str | None) -> Iterator[Executor]:
    """`cluster` is the address of a Dask scheduler. Without one, it starts `workers` processes."""
    try:
        with _dask(cluster) if cluster else _pool(workers) as executor:
            yield executor
    except BrokenExecutor:
        raise StationError(
            "A worker died, perhaps for want of memory. Run this again to go on, with fewer "
            "--workers."
        ) from None


@contextlib.contextmanager
def _pool(workers: int) -> Iterator[Executor]:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, _end_with_parent, (os.getpid(),))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    when_ended(parent, lambda: os._exit(1))


@contextlib.contextmanager
def _dask(address: str) -> Iterator[Executor]:
    require("distributed", "distributed", "--dask")
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECTION_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--dask: no scheduler answers at {address}: {error}. Check that it runs."
        ) from None
    with client:
        if not client.nthreads():
            raise InputError(f"--dask: the cluster at {address} has no workers. Start some.")
        yield client.get_executor(pure=False)
