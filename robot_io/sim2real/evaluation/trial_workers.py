"""Spreads lockstep trials over this computer's cores, or over a Dask cluster."""

from collections.abc import Generator, Sequence
from concurrent.futures import as_completed

from robot_io.datasets.workers import cores, executor_for
from robot_io.sim2real.evaluation.trial import run_elsewhere, run_trial
from robot_io.sim2real.evaluation.trial_setup import Bench, Result, Trial


def run_all(
    bench: Bench, trials: Sequence[Trial], workers: int | None, cluster: str | None
) -> Generator[Result, None, None]:
    """Yields the results in the order in which the trials end."""
    # A server may keep state, which trials that run at once would share.
    usual = cores() if bench.policy.model_path else 1
    workers = min(workers or usual, len(trials))
    if not trials or (workers == 1 and not cluster):
        yield from (run_trial(bench, trial) for trial in trials)
        return
    with executor_for(workers, cluster) as executor:
        jobs = [executor.submit(run_elsewhere, bench.setup, bench.definition, t) for t in trials]
        yield from (job.result() for job in as_completed(jobs))
