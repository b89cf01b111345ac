"""What the buttons of a robot's own remote ask for."""

from collections.abc import Sequence
from typing import Literal

from robot_io.hal.driver import Remote

Act = Literal["disable", "enable", "start_policy"]


class RemoteButtons:
    """A stop counts for as long as it is held, whoever enables. A start needs a fresh press."""

    def __init__(self, remote: Remote) -> None:
        self._chords: dict[Act, tuple[int, ...]] = {
            "disable": remote.disable,
            "enable": remote.enable,
            "start_policy": remote.start_policy,
        }
        self._held = set(self._chords)  # one that is held from the outset is not a press

    def act(self, buttons: Sequence[int], is_active: bool) -> Act | None:
        held = {act for act, chord in self._chords.items() if all(buttons[key] for key in chord)}
        pressed = held - self._held
        self._held = held
        if "disable" in held:
            return "disable" if is_active or "disable" in pressed else None
        if "enable" in pressed:
            return "enable"
        if "start_policy" in pressed:
            return "start_policy"
        return None
