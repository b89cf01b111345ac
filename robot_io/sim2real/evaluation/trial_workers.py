"""Spreads lockstep trials over this computer's cores, or over a Dask cluster."""

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed

from robot_io.errors import InputError, StationError
from robot_io.hal.extras import require
from robot_io.ipc.parent import when_ended
from robot_io.sim2real.evaluation.trial import run_elsewhere, run_trial
from robot_io.sim2real.evaluation.trial_setup import Bench, Result, Trial

_CONNECTION_TIMEOUT = 10


def run_all(
    bench: Bench, trials: Sequence[Trial], workers: int | None, cluster: str | None
) -> Generator[Result, None, None]:
    """In the order in which they end."""
    # A server may keep state, which trials that run at once would share.
    usual = len(os.sched_getaffinity(0)) if bench.policy.model_path else 1
    workers = min(workers or usual, len(trials))
    if not trials or (workers == 1 and not cluster):
        yield from (run_trial(bench, trial) for trial in trials)
        return
    with _dask(cluster) if cluster else _pool(workers) as executor:
        jobs = [executor.submit(run_elsewhere, bench.setup, bench.definition, t) for t in trials]
        try:
            yield from (job.result() for job in as_completed(jobs))
        except BrokenExecutor:
            raise StationError(
                "A worker died, perhaps for want of memory. Run this again to go on, with fewer "
                "--workers."
            ) from None


@contextlib.contextmanager
def _pool(workers: int) -> Iterator[Executor]:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, _end_with, (os.getpid(),))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with(parent: int) -> None:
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
