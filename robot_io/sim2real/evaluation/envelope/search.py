"""Widens one quantity in one direction. The results so far decide the next step, so it resumes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["meets", "misses", "unchanged"]
"""Of the threshold. `unchanged` meets it, with every trial ending as it did at neutral."""
HALVINGS = 2


@dataclass
class Edge:
    """How far a search has come."""

    bears: float
    """The threshold is met here, and at each value that was tried on the way."""
    fails_at: float | None = None
    felt: bool = True
    tried: list[float] = field(default_factory=list)
    next: float | None = None
    """The value to try now. None once the search has ended."""


def find_edge(neutral: float, steps: Sequence[float], outcomes: Mapping[float, Outcome]) -> Edge:
    """Takes the steps up to the first miss, and then narrows down the last of them.

    It does not halve from the cap, since a policy may fail at one value and succeed at a larger.
    """
    edge = Edge(neutral)

    def look_up(value: float) -> Outcome | None:
        if value not in outcomes:
            edge.next = value
        elif value not in edge.tried:
            edge.tried.append(value)
        return outcomes.get(value)

    def widen(value: float) -> None:
        outcome = look_up(value)
        if outcome == "misses":
            edge.fails_at = value
        elif outcome:
            edge.bears = value

    if look_up(steps[0]) == "unchanged" and look_up(steps[-1]) == "unchanged":
        edge.bears = steps[-1]
        edge.felt = False
        return edge
    for value in steps:
        if edge.next is None and edge.fails_at is None:
            widen(value)
    for _ in range(HALVINGS):
        if edge.next is None and edge.fails_at is not None:
            widen(round((edge.bears + edge.fails_at) / 2, 6))
    return edge
