"""What a policy carries from tick to tick: recent observations, and its recurrent state."""

import re
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from robot_io.errors import suggest
from robot_io.files.yaml_file import Document
from robot_io.policy.binding import Tracker
from robot_io.policy.engines.engine import Engine
from robot_io.policy.term import Observation

State = Mapping[str, np.ndarray]


class Result(NamedTuple):
    """What one inference gives."""

    rows: np.ndarray
    """[step, value]: the raw outputs, side by side in the manifest's order."""
    state: State


class Memory:
    """The last `depth` observations of one run, and its recurrent state."""

    def __init__(self, depth: int, state: State, trackers: Sequence[Tracker] = ()) -> None:
        self._trackers = trackers
        self.window: deque[Observation] = deque(maxlen=depth)
        self.state = state
        self.ticks = 0

    def add(self, observation: Observation) -> None:
        for track in self._trackers:
            track(observation, self.window[-1] if self.window else None)
        self.window.append(observation)
        self.ticks += 1


def pair_state(
    engine: Engine, fed: Collection[str], given: Mapping[str, str], document: Document
) -> dict[str, str]:
    """For each input that has no terms, the output that it is given at the next tick."""
    inputs = engine.inputs or {}
    outputs = engine.outputs or {}
    free = [name for name in inputs if name not in fed and name not in engine.optional]
    for name, source in given.items():
        if name not in free:
            problem = f"the model has no such input that is without terms. {suggest(name, free)}"
            raise document.error(("state", name), problem)
        if source not in outputs:
            problem = f'the model has no output "{source}". {suggest(source, outputs)}'
            raise document.error(("state", name), problem)
    pairs = {}
    for name in free:
        stem = re.sub(r"^in_|_in$|_?0$", "", name)
        forms = ("{}_out", "out_{}", "next_{}", "{}_next", "new_{}", "{}n", "{}_n")
        found = [form.format(stem) for form in forms if form.format(stem) in outputs]
        if name not in given and len(found) != 1:
            raise document.error(
                ("inputs",),
                f'the model also takes "{name}"; give its terms, or if it is recurrent state, '
                f"write `state: {{{name}: OUTPUT}}`.",
            )
        pairs[name] = given.get(name) or found[0]
    return pairs
