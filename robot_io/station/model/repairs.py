"""Collects what had to be mended in a model, and words it as a few notes."""

import itertools
from pathlib import Path

_MOST_LETTERS = 240


class Repairs:
    """One note for each kind of repair, since a macro repeats its mistake."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._names: dict[str, list[str]] = {}

    def add(self, sentence: str, name: str) -> None:
        """In `sentence`, `{names}` stands for all that were added, and `{count}` counts them."""
        names = self._names.setdefault(sentence, [])
        if name not in names:
            names.append(name)

    def notes(self) -> list[str]:
        return [
            f"{self._path.name}: {sentence.format(names=listed(names), count=len(names))}"
            for sentence, names in self._names.items()
        ]


def listed(names: list[str]) -> str:
    """As many as make a readable line."""
    lengths = itertools.accumulate(len(name) + 2 for name in names)
    shown = max(len([length for length in lengths if length <= _MOST_LETTERS]), 1)
    rest = len(names) - shown
    return ", ".join(names[:shown]) + (f" and {rest} more" if rest > 0 else "")


def listed_pairs(pairs: list[tuple[str, str]]) -> str:
    return listed([f"{first} with {second}" for first, second in pairs])
