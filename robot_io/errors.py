"""The errors that users meet."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A file or an argument is wrong. It is found before anything moves (exit status 2)."""


class StationError(RuntimeError):
    """The station refused a request, or did not answer it."""


class DeviceError(RuntimeError):
    """A driver can't reach or use its device. The message says what to check."""


def nearest(word: object, choices: Iterable[str]) -> str | None:
    """The choice that `word` is probably a slip for."""
    by_lower_case = {name.lower(): name for name in choices}
    typed = str(word).lower()
    swapped = [name for name in by_lower_case if sorted(name) == sorted(typed)]
    close = swapped or difflib.get_close_matches(typed, by_lower_case, n=1, cutoff=0.6)
    return by_lower_case[close[0]] if close else None


def suggest(word: object, choices: Iterable[str]) -> str:
    """The sentence that follows a wrong name: the nearest right one, or else all of them."""
    names = list(choices)
    close = nearest(word, names)
    if close is not None:
        return f'Did you mean "{close}"?'
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else '.'}"
