"""Drives a station from the terminal's keys. A terminal reports repeats, but no release."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from robot_io.ipc.operator import CONSOLE, TELEOP, Operator
from robot_io.ipc.request_queue import RequestQueue
from robot_io.ipc.sockets import Message
from robot_io.teleop.keys import EPISODE_KEYS, MOVES
from robot_io.timing.clock import SECOND

LEASE = 0.12  # seconds of motion for each press; a held key repeats sooner
SPEEDS = (0.1, 0.25, 0.5, 1.0)
_BOUNCE = 7 * SECOND // 10  # longer than a held key waits before it repeats
_KEY = re.compile(r"\x1b[\[O][0-9;]*.?|\x1b.?|.", re.DOTALL)
_NAMES = {"\n": "Enter", "\r": "Enter", "\x7f": "Backspace", "\b": "Backspace", "=": "+"}
_NAMES |= {f"\x1b{mode}{k}": v for mode in "[O" for k, v in zip("ABDC", "wsad", strict=True)}


class Keyboard:
    """Turns typed keys into jogs and episode requests."""

    def __init__(
        self, operator: Operator, arms: Sequence[str], say: Callable[[str], None], inline: bool
    ) -> None:
        self._operator = operator
        self._arms = list(arms)
        self._say = say
        self._request_queue = RequestQueue(self._refused, inline)
        self._jogs = RequestQueue(self._refused, inline)
        self._speed = 2
        self._space = "world"
        self._last_key = ""
        self._last_key_at = 0
        self._last_refusal = ""
        self._last_refusal_at = 0

    def press(self, typed: bytes) -> None:
        text = typed.decode(errors="replace")
        keys = list(dict.fromkeys(_NAMES.get(key, key.lower()) for key in _KEY.findall(text)))
        if len(keys) > 2:  # that was pasted
            return
        for key in keys:
            now = self._operator.now()
            is_repeat = key == self._last_key and now - self._last_key_at < _BOUNCE
            self._last_key = key
            self._last_key_at = now
            if key in MOVES:
                self._jog(*MOVES[key])
            elif key in ("+", "-", "g", "n"):
                self._adjust(key)
            elif is_repeat:
                continue
            elif key in EPISODE_KEYS:
                self._ask(
                    self._request_queue, CONSOLE, {"action": "episode", "act": EPISODE_KEYS[key]}
                )
            elif key == "t":
                self._ask(self._request_queue, TELEOP, {"action": "toggle"})

    def _jog(self, axis: int, sign: int) -> None:
        if not self._arms:
            return self._refused("This station has no arm for the keys to move.")
        if self._jogs.idle:  # else it would be acted on late
            axes = [0.0] * 7
            axes[axis] = sign * (1.0 if axis == 6 else SPEEDS[self._speed])
            jog = {"input": "keyboard", "device": self._arms[0], "space": self._space}
            self._ask(self._jogs, TELEOP, {"action": "jog", "axes": axes, "lease": LEASE, **jog})

    def _adjust(self, key: str) -> None:
        if key == "+":
            self._speed = min(self._speed + 1, len(SPEEDS) - 1)
        if key == "-":
            self._speed = max(self._speed - 1, 0)
        if key == "g":
            self._space = "tool" if self._space == "world" else "world"
        if key == "n":
            self._arms = self._arms[1:] + self._arms[:1]
        if self._arms:
            arm = self._arms[0]
            speed = f"{SPEEDS[self._speed]:.0%} speed"
            self._say(f"The keys move {arm} at {speed}, along the {self._space}'s axes.")

    def _ask(self, queue: RequestQueue, node: str, request: Message) -> None:
        queue.run(partial(self._operator.request, node, request))

    def _refused(self, reason: str) -> None:
        now = self._operator.now()
        if reason != self._last_refusal or now - self._last_refusal_at > SECOND:
            self._say(reason)
        self._last_refusal = reason
        self._last_refusal_at = now
