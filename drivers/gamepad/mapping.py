"""From the kernel's codes for a pad's controls to their places on a wired Xbox pad."""

from collections.abc import Sequence
from typing import NamedTuple

_SONY = 0x054C
_MICROSOFT = 0x045E
_NINTENDO = 0x057E
_X, _Y, _Z, _RX, _RY, _RZ = range(6)
_GAS = 0x09
_BRAKE = 0x0A
_HAT0X = 0x10
_HAT0Y = 0x11
_SOUTH, _EAST, _C, _NORTH, _WEST = range(0x130, 0x135)
_SHOULDERS_TO_STICKS = (0x136, 0x137, 0x13A, 0x13B, 0x13C, 0x13D, 0x13E)
_LEFT_TRIGGER = 2
_RIGHT_TRIGGER = 5
_CROSS_X = 6
_CROSS_Y = 7
_PUSHES = {
    0x220: (_CROSS_Y, 1.0),  # BTN_DPAD_UP, and so on
    0x221: (_CROSS_Y, -1.0),
    0x222: (_CROSS_X, 1.0),
    0x223: (_CROSS_X, -1.0),
    0x2C0: (_CROSS_X, 1.0),  # BTN_TRIGGER_HAPPY1 to 4, on an Xbox 360's receiver
    0x2C1: (_CROSS_X, -1.0),
    0x2C2: (_CROSS_Y, 1.0),
    0x2C3: (_CROSS_Y, -1.0),
    0x138: (_LEFT_TRIGGER, -1.0),  # BTN_TL2 and BTN_TR2
    0x139: (_RIGHT_TRIGGER, -1.0),
}
REST = {_LEFT_TRIGGER: 1.0, _RIGHT_TRIGGER: 1.0}
"""The axes that do not rest at zero."""


class Mapping(NamedTuple):
    """For each of our axes and buttons, the number that the kernel gives it on this pad."""

    axes: dict[int, int]
    buttons: dict[int, int]
    pushes: dict[int, tuple[int, float]]
    """For a button of the pad's, the axis that it stands for, and that axis's value."""


def as_numbered(axes: int, buttons: int) -> Mapping:
    return Mapping({n: n for n in range(axes)}, {n: n for n in range(buttons)}, {})


def pin(places: dict[int, int], numbers: Sequence[int]) -> None:
    """The controls with these numbers keep them, and lose the places that their codes gave them."""
    for ours in [ours for ours, theirs in places.items() if theirs in numbers]:
        del places[ours]
    places.update({number: number for number in numbers})


def by_codes(vendor: int, axes: Sequence[int], keys: Sequence[int]) -> Mapping | None:
    """`axes` and `keys` are the codes, in the kernel's order. None if they tell nothing."""
    if not ({_X, _Y} <= set(axes) and _SOUTH in keys):
        return None
    is_android = _GAS in axes and _BRAKE in axes
    sticks = (_X, _Y, _BRAKE, _Z, _RZ, _GAS) if is_android else (_X, _Y, _Z, _RX, _RY, _RZ)
    # Sony's and Nintendo's drivers name these two by their places, and Xbox's by their letters.
    left_and_top = (_WEST, _NORTH) if vendor in (_SONY, _NINTENDO) else (_NORTH, _WEST)
    buttons: tuple[int, ...] = (_SOUTH, _EAST, *left_and_top, *_SHOULDERS_TO_STICKS)
    if _C in keys and not is_android:  # with no driver of its own, its codes just count upward
        if vendor == _SONY:
            sticks = (_X, _Y, _RX, _Z, _RZ, _RY)
            buttons = tuple(_SOUTH + n for n in (1, 2, 0, 3, 4, 5, 8, 9, 12, 10, 11))
        elif vendor == _MICROSOFT:
            buttons = tuple(_SOUTH + n for n in (0, 1, 2, 3, 4, 5, 6, 7, 10, 8, 9))
        else:
            return None
    mapped = _places((*sticks, _HAT0X, _HAT0Y), axes)
    pushes = {
        number: _PUSHES[code]
        for number, code in enumerate(keys)
        if code in _PUSHES and code not in buttons and _PUSHES[code][0] not in mapped
    }
    return Mapping(mapped, _places(buttons, keys), pushes)


def _places(wanted: Sequence[int], codes: Sequence[int]) -> dict[int, int]:
    return {ours: codes.index(code) for ours, code in enumerate(wanted) if code in codes}
