"""E-stops several stations at once, so that one which hangs delays no other."""

import contextlib
import threading
import time

from robot_io.errors import StationError
from robot_io.ipc import claims
from robot_io.ipc.operator import ESTOP_TIMEOUT, Operator
from robot_io.ipc.run_folder import RunFolder, domain

Outcome = tuple[bool, str]
"""Whether it went well, and a sentence."""

_OWN_STOP = "Use the robot's own stop."
_DISK_TIMEOUT = 2.0
_DAMAGED = (OSError, ValueError, LookupError, TypeError, AttributeError)  # reading its index


def estop_stations(namespace: str | None, reason: str) -> list[Outcome]:
    """Given None, every station that the caller may reach. Otherwise that one, in this domain."""
    runs = {run: _place(run) for run in RunFolder.reachable()}
    if namespace is None:
        wanted = claims.taken()
        chosen = runs
    else:
        named = claims.place_of(domain(), namespace.strip("/"))
        wanted = claims.taken() & {named}
        chosen = {run: place for run, place in runs.items() if place == named}
    unreached = sorted(wanted.difference(chosen.values()))

    outcomes = []
    for run, (stopped, sentence) in _estop_together(list(chosen), reason).items():
        if len(runs) + len(unreached) > 1:
            sentence = f"{claims.describe(runs[run]) if runs[run] else run.path}: {sentence}"
        outcomes.append((stopped, sentence))
    for place in unreached:
        problem = "It is another user's, in a container, or only just starting."
        advice = "Run this as root, or use the robot's own stop."
        outcomes.append((False, f"{claims.describe(place)}: NOT stopped. {problem} {advice}"))
    if not outcomes:
        where = "on this computer" if namespace is None else f"in {claims.describe(named)}"
        outcomes.append((False, f"no station is running {where}."))
    for run, place in runs.items():
        if place and run not in chosen:
            outcomes.append((True, f"The station in {claims.describe(place)} was not stopped."))
    return outcomes


def _place(run: RunFolder) -> str:
    with contextlib.suppress(*_DAMAGED):
        return run.place
    return ""


def _estop_together(runs: list[RunFolder], reason: str) -> dict[RunFolder, Outcome]:
    outcomes = dict.fromkeys(runs, (False, f"The e-stop was not confirmed. {_OWN_STOP}"))

    def stop(run: RunFolder) -> None:
        try:
            outcomes[run] = True, Operator.of(run).estop(reason)
        except StationError as error:
            outcomes[run] = False, str(error)
        except _DAMAGED as error:
            outcomes[run] = False, f"NOT stopped: its files can't be read ({error}). {_OWN_STOP}"

    threads = [threading.Thread(target=stop, args=(run,), daemon=True) for run in runs]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + ESTOP_TIMEOUT + _DISK_TIMEOUT
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return dict(outcomes)
